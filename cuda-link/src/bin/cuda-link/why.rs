//! `cuda-link why`.

use cuda_link::Result;

use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many files and kernels to show
    #[arg(long, default_value_t = 5, value_name = "COUNT")]
    top: usize,
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn run(Args { top: _ }: Args, output: &Output) -> Result<()> {
    let text = || "On Windows a build runs with plain nvcc, and nothing is known of it.".into();
    output.report(|| serde_json::json!({ "files": [] }), text);
    Ok(())
}

#[cfg(target_os = "linux")]
pub(crate) fn run(Args { top }: Args, output: &Output) -> Result<()> {
    let files = cuda_link::nvcc::last_build(&cuda_link::Cache::user());
    output.report(|| serde_json::json!({ "files": files }), || linux::text(&files, top));
    Ok(())
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::Path;

    use cuda_link::nvcc::Report;
    use indicatif::HumanBytes;

    use crate::output::escaped;

    fn cost(seconds: f64, bytes: u64) -> String {
        let memory = if bytes == 0 { "-".into() } else { HumanBytes(bytes).to_string() };
        format!("{seconds:8.1} s {memory:>11}")
    }

    pub(super) fn text(files: &[Report], top: usize) -> String {
        if files.is_empty() {
            return "No build is on record. Run one with `cuda-link exec` or `cuda-link nvcc`."
                .into();
        }
        let misses = Vec::from_iter(files.iter().filter(|file| !file.causes.is_empty()));
        let start = files.iter().map(|file| file.started).fold(f64::MAX, f64::min);
        let end = files.iter().map(|file| file.started + file.seconds).fold(start, f64::max);
        let sum = |count: fn(&Report) -> u64| files.iter().map(count).fold(0, u64::saturating_add);
        let mut lines = vec![
            format!(
                "The last build took {:.1} s, and {:.1} s of CPU time.",
                end - start,
                files.iter().map(Report::cpu_seconds).sum::<f64>()
            ),
            format!("Files: {} compiled, {} reused.", misses.len(), files.len() - misses.len()),
            format!(
                "Kernels: {} compiled, {} reused.",
                sum(|file| file.compiled),
                sum(|file| file.reused)
            ),
        ];
        lines.extend(
            (!misses.is_empty())
                .then(|| "\nThe costliest files, with CPU time and peak memory:".into()),
        );
        misses.iter().take(top).for_each(|file| lines.extend(of_file(file)));

        let kernels =
            files.iter().flat_map(|file| file.kernels.iter().map(move |kernel| (file, kernel)));
        let mut kernels = Vec::from_iter(kernels);
        kernels.sort_by(|(_, a), (_, b)| b.cpu_seconds.total_cmp(&a.cpu_seconds));
        let heading = "\nThe costliest kernels, with CPU time as their size suggests and their compiler's peak memory:";
        lines.extend((!kernels.is_empty()).then(|| heading.into()));
        for (file, kernel) in kernels.into_iter().take(top) {
            let name = Path::new(&file.source).file_name().unwrap_or_default().to_string_lossy();
            let cause = kernel.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
            lines.push(format!(
                "{}  {}",
                cost(kernel.cpu_seconds, kernel.peak_bytes),
                escaped(&kernel.name)
            ));
            lines.push(below(&format!("in {name}, for {}{cause}", kernel.target)));
        }
        lines.join("\n")
    }

    fn below(line: &str) -> String {
        format!("{:26}{}", "", escaped(line))
    }

    fn of_file(file: &Report) -> Vec<String> {
        let steps = file.steps.iter().filter(|step| step.cpu_seconds >= 0.05);
        let steps =
            Vec::from_iter(steps.map(|step| format!("{} {:.1} s", step.tool, step.cpu_seconds)));
        let counts = format!("kernels: {} compiled, {} reused", file.compiled, file.reused);
        let details = (!steps.is_empty()).then(|| [steps.join(", "), counts]).into_iter().flatten();
        let head =
            format!("{}  {}", cost(file.cpu_seconds(), file.peak_bytes()), escaped(&file.source));
        [head]
            .into_iter()
            .chain(details.chain(file.causes.iter().cloned()).map(|line| below(&line)))
            .collect()
    }
}
