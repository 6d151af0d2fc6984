//! What the library traces: shown as it happens for `CUDA_LINK_LOG`, and summed up for `--time`.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracing::Subscriber;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

/// How many of the slowest sources and pieces the table lists.
const MOST_ROWS: usize = 10;

/// The spans that have ended.
#[derive(Clone, Default)]
pub(crate) struct Times(Arc<Mutex<Vec<Step>>>);

#[derive(Clone)]
struct Step {
    name: &'static str,
    /// The span's first field says what it worked on.
    subject: Option<String>,
    start: Instant,
    /// For a piece of work, this leaves out the waits for a core or for memory.
    time: Duration,
    waited: Duration,
    depth: usize,
}

pub(crate) fn listen(times: Option<Times>) {
    let is_on = |value: std::ffi::OsString| !["", "0", "off"].iter().any(|off| value == *off);
    let log = std::env::var_os("CUDA_LINK_LOG").is_some_and(is_on).then(|| {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        let plain = lines.with_target(false).with_level(false);
        plain.with_timer(uptime()).with_span_events(FmtSpan::CLOSE)
    });
    if log.is_some() || times.is_some() {
        let _ = tracing_subscriber::registry().with(log).with(times).try_init();
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Times {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut subject = None;
        attributes.record(&mut |_: &Field, value: &dyn Debug| {
            subject.get_or_insert_with(|| format!("{value:?}"));
        });
        let (name, start, depth) = (span.name(), Instant::now(), span.scope().count());
        let (time, waited) = Default::default();
        span.extensions_mut().insert(Step { name, subject, start, time, waited, depth });
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(span) = context.span(&id) else { return };
        let Some(step) = span.extensions_mut().remove::<Step>() else { return };
        let time = step.start.elapsed().saturating_sub(step.waited);
        if step.name == "wait"
            && let Some(work) = span.parent().filter(|parent| is_work(parent.name()))
            && let Some(work) = work.extensions_mut().get_mut::<Step>()
        {
            work.waited += time;
        }
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Step { time, ..step });
    }
}

/// Whether spans of this name run side by side, each for a source or for some kernels.
fn is_work(name: &str) -> bool {
    matches!(name, "compile" | "share" | "piece")
}

impl Times {
    pub(crate) fn table(&self) -> String {
        let mut steps = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        steps.sort_by_key(|step| step.start);
        let (mut work, mut whole) = (Vec::new(), Duration::ZERO);
        let mut stages: Vec<(&str, Duration)> = Vec::new();
        for step in steps.into_iter().filter(|step| !matches!(step.name, "wait" | "job")) {
            if is_work(step.name) {
                work.push(step);
                continue;
            }
            if step.depth == 1 {
                whole += step.time;
            }
            match stages.iter_mut().find(|(name, _)| *name == step.name) {
                _ if matches!(step.name, "link" | "program" | "fatbin") => {}
                Some((_, time)) => *time += step.time,
                None => stages.push((step.name, step.time)),
            }
        }
        let mut table = String::from("where the time went:\n");
        let mut row = |time: Duration, what: &str| {
            let _ = writeln!(table, "  {:>9.1} ms  {what}", time.as_secs_f64() * 1e3);
        };
        work.sort_by_key(|step| std::cmp::Reverse(step.time));
        let (slowest, rest) = work.split_at(work.len().min(MOST_ROWS));
        for step in slowest {
            let subject = step.subject.as_deref().unwrap_or_default();
            row(step.time, &format!("{} {subject}", step.name));
        }
        if !rest.is_empty() {
            let time = rest.iter().map(|step| step.time).sum();
            row(time, &format!("{} quicker ones together", rest.len()));
        }
        stages.iter().for_each(|(name, time)| row(*time, &format!("stage {name}")));
        row(whole, "in all");
        table
    }
}
