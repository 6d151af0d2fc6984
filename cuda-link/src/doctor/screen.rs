//! A report as one screen of text.

use std::fmt::{self, Display, Formatter};

use cuda_dyn::catalog;

use super::{Entry, Gpu, Report, Severity};

fn row(f: &mut Formatter<'_>, label: impl Display, text: impl Display) -> fmt::Result {
    writeln!(f, "  {label:<17} {text}")
}

/// As in `1 GPU` or `2 GPUs`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// As in `12.9  /usr/lib/libnvvm.so.4 (via CUDA_HOME)`.
fn describe(entry: &Entry) -> String {
    let mut parts = Vec::from_iter(entry.version.as_ref().map(|version| format!("{version} ")));
    parts.extend(entry.path.as_ref().map(|path| path.display().to_string()));
    parts.extend(entry.found_via.as_ref().map(|via| format!("(via {via})")));
    parts.extend(entry.problem.clone());
    parts.join(" ")
}

fn gpus(gpus: &[Gpu]) -> String {
    let alike = gpus.chunk_by(|one, other| one == other).filter_map(|alike| {
        let gpu = alike.first()?;
        let count = if alike.len() > 1 { format!("{} x ", alike.len()) } else { String::new() };
        let arch = gpu.arch.map_or(String::new(), |arch| format!(" ({arch})"));
        Some(format!("{count}{}{arch}", gpu.name.as_deref().unwrap_or("unnamed")))
    });
    if gpus.is_empty() { "none seen".into() } else { Vec::from_iter(alike).join(", ") }
}

impl Report {
    fn driver_section(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Driver")?;
        row(f, "kernel module", self.kernel_module.as_deref().unwrap_or("none seen"))?;
        row(f, "library", self.driver.as_ref().map_or("none".into(), describe))?;
        if let Some(release) = self.driver_release {
            row(f, "runs CUDA up to", release)?;
        }
        self.other_drivers.iter().try_for_each(|other| row(f, "not used", describe(other)))?;
        for companion in &self.companions {
            let stem = companion.name.trim_start_matches("libnvidia-").split('.').next();
            row(f, stem.unwrap_or_default(), describe(companion))?;
        }
        row(f, "GPUs", gpus(&self.gpus))
    }

    fn cuda_section(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "CUDA")?;
        self.installs.iter().try_for_each(|install| row(f, "install", describe(install)))?;
        let is_absent = |library: &&Entry| library.path.is_none() && library.skipped.is_empty();
        for library in self.libraries.iter().filter(|library| !is_absent(library)) {
            row(f, &library.name, describe(library))?;
            for file in &library.skipped {
                row(f, "", format!("passed over {file}"))?;
            }
        }
        let absent =
            Vec::from_iter(self.libraries.iter().filter(is_absent).map(|entry| &*entry.name));
        if absent.is_empty() { Ok(()) } else { row(f, "not found", absent.join(", ")) }
    }

    fn checks_section(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Checks")?;
        for check in &self.checks {
            row(f, check.ability, format!("{:<10} {}", check.outcome, check.detail))?;
        }
        let stem = catalog::DRIVER_TILEIRAS.name().trim_start_matches("driver-");
        let named = self.companions.iter().find(|companion| companion.name.contains(stem));
        let (state, detail) = match (&self.tile_ir_compiler, named, self.companions.is_empty()) {
            (Some(_), ..) => ("in place", "its file is right; it was not run"),
            (None, Some(named), _) => ("missing", named.name.as_str()),
            (None, None, false) => ("missing", "this driver has none"),
            (None, None, true) if self.driver.is_none() => ("missing", "there is no driver"),
            (None, None, true) => ("unknown", "this driver's files can't be checked"),
        };
        row(f, "Tile IR compiler", format!("{state:<10} {detail}"))?;
        let Entry { problem, path, .. } = &self.tile_ir_assembler;
        let (state, detail) = match (problem.as_deref(), path) {
            (None, _) => ("in place", "tileiras can make cubins of it; it was not run"),
            (Some(problem), None) => ("missing", problem),
            (Some(problem), Some(_)) => ("unusable", problem),
        };
        row(f, "Tile IR assembler", format!("{state:<10} {detail}"))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "cuda-link {}, {}", env!("CARGO_PKG_VERSION"), self.platform)?;
        self.driver_section(f)?;
        self.cuda_section(f)?;
        if !self.variables.is_empty() {
            writeln!(f, "Variables")?;
        }
        self.variables.iter().try_for_each(|(name, value)| writeln!(f, "  {name}={value}"))?;
        self.checks_section(f)?;
        writeln!(f)?;
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        let count = |severity, noun| {
            let findings = self.findings.iter().filter(|finding| finding.severity == severity);
            counted(findings.count(), noun)
        };
        write!(f, "{}, {}", count(Severity::Error, "error"), count(Severity::Warning, "warning"))
    }
}
