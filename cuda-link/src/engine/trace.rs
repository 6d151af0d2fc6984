//! Spans and events for `tracing`. Without that feature they cost nothing.

/// Enters a span until the result is dropped. The fields are worked out only if someone listens.
macro_rules! span {
    ($name:literal $(, $field:ident = $value:expr)* $(,)?) => {{
        #[cfg(feature = "tracing")]
        let entered = tracing::info_span!(
            target: "cuda_link", $name $(, $field = %$crate::error::Escaped(&$value))*
        ).entered();
        #[cfg(not(feature = "tracing"))]
        let entered = Some(|| { $(let _ = &$value;)* }).map(|_| $crate::engine::trace::Nothing);
        entered
    }};
}

/// Tells of a choice, or of what the cache had.
macro_rules! note {
    ($message:literal $(, $field:ident = $value:expr)* $(,)?) => {{
        #[cfg(feature = "tracing")]
        tracing::info!(target: "cuda_link", $($field = %$crate::error::Escaped(&$value),)* $message);
        #[cfg(not(feature = "tracing"))]
        let _ = || { $(let _ = &$value;)* };
    }};
}

pub(crate) use {note, span};

#[cfg(not(feature = "tracing"))]
pub(crate) struct Nothing;

/// This thread's subscriber and span, for another thread to work in.
pub(crate) struct Context(#[cfg(feature = "tracing")] (tracing::Dispatch, tracing::Span));

impl Context {
    pub(crate) fn current() -> Self {
        Self(
            #[cfg(feature = "tracing")]
            (tracing::dispatcher::get_default(Clone::clone), tracing::Span::current()),
        )
    }

    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tracing")]
        if !self.0.0.is::<tracing::subscriber::NoSubscriber>() {
            let (subscriber, span) = &self.0;
            return tracing::dispatcher::with_default(subscriber, || span.in_scope(work));
        }
        work()
    }
}
