//! Spans and events for `tracing`, whose fields have their control characters escaped.

/// Enters a span until the result is dropped. The fields are worked out only if someone listens.
macro_rules! span {
    ($name:literal $(, $field:ident = $value:expr)* $(,)?) => {
        tracing::info_span!(target: "cuda_link", $name $(, $field = %$crate::error::Escaped(&$value))*).entered()
    };
}

/// Tells of a choice, or of what the cache had.
macro_rules! note {
    ($message:literal $(, $field:ident = $value:expr)* $(,)?) => {
        tracing::info!(target: "cuda_link", $($field = %$crate::error::Escaped(&$value),)* $message)
    };
}

pub(crate) use note;
pub(crate) use span;

/// This thread's subscriber and span, for another thread to work in.
pub(crate) struct Context(tracing::Dispatch, tracing::Span);

impl Context {
    pub(crate) fn current() -> Self {
        Self(tracing::dispatcher::get_default(Clone::clone), tracing::Span::current())
    }

    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        let Self(subscriber, span) = self;
        if subscriber.is::<tracing::subscriber::NoSubscriber>() {
            return work();
        }
        tracing::dispatcher::with_default(subscriber, || span.in_scope(work))
    }
}
