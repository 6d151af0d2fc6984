//! The dependency file, which nvcc writes itself from the preprocessor's line markers.

use std::path::Path;

use crate::format::cpp::Included;
use crate::nvcc::plan::Rule;

/// The text that nvcc would write. `included` starts with the source.
pub(crate) fn dependency_file(rule: &Rule, included: &[Included]) -> String {
    let object = || {
        let source = Path::new(included.first().map_or("", |source| &source.path));
        format!("{}.o", source.file_stem().unwrap_or_default().display())
    };
    let target = rule.target.clone().or_else(|| rule.output.clone()).unwrap_or_else(object);
    let folder = rule.output_folder.as_ref().map(|folder| format!("{folder}/")).unwrap_or_default();
    let listed = included.iter().filter(|file| !(rule.omits_system_headers && file.is_system));
    let paths = Vec::from_iter(listed.map(|file| file.path.replace(' ', "\\ ")));
    let phony = paths.iter().skip(1).filter(|_| rule.has_phony_targets);
    let phony = String::from_iter(phony.map(|path| format!("\n{path}:\n")));
    format!("{folder}{target} : {}\n{phony}", paths.join(" \\\n    "))
}
