//! Telling nvcc's steps apart, and following the files from each to the next.

use std::ops::Range;
use std::path::Path;

use super::dry_run::DryRun;
use super::flags;
use super::step::{Step, Words};
use super::tool::Tool;
use crate::format::shell;
use crate::nvcc::halt::{Outcome, plain};

const DEPENDENCIES: &str = "-- Filter Dependencies -- > ";

pub(crate) struct Plan {
    pub(crate) steps: Vec<Step>,
    /// The steps that compile each CUDA source.
    pub(crate) units: Vec<Range<usize>>,
}

impl Plan {
    pub(crate) fn new(dry_run: &DryRun, scratch: &str) -> Outcome<Self> {
        if !dry_run.is_whole {
            return plain("nvcc does not list its steps for this command");
        }
        // nvcc does not quote the folder everywhere.
        if !scratch.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-+".contains(letter))
        {
            return plain("the name of the temporary folder has a blank or a mark in it");
        }
        let plan = find(dry_run, &dry_run.with_steady_names(scratch), scratch)?;
        if plan.units.is_empty() { plain("no step compiles CUDA C++") } else { Ok(plan) }
    }
}

fn find(dry_run: &DryRun, lines: &[String], scratch: &str) -> Outcome<Plan> {
    let (mut steps, mut units) = (Vec::<Step>::new(), Vec::<Range<usize>>::new());
    for (index, (line, printed)) in lines.iter().zip(&dry_run.lines).enumerate() {
        let words = shell::words(line, &|name| dry_run.variables.get(name).cloned());
        let unit = units
            .last()
            .filter(|unit| unit.end == index)
            .map_or(&[][..], |unit| &steps[unit.clone()]);
        let tool = tool_of(line, words.as_ref(), unit, scratch)?;
        let words = match (tool, words) {
            (Tool::Dependencies, _) => vec![line[DEPENDENCIES.len()..].into()],
            (Tool::Other, _) if line.contains("/link.stub\"") => {
                vec!["sh".into(), "-c".into(), format!("{line} -fdebug-prefix-map={scratch}=/tmp")]
            }
            (Tool::Other, _) | (_, None) => vec!["sh".into(), "-c".into(), line.clone()],
            (_, Some(words)) => words,
        };
        let (operand, reads, writes, products) = Default::default();
        let mut step =
            Step { index, tool, printed: printed.clone(), words, operand, reads, writes, products };
        follow_files(&mut step, unit, scratch)?;
        let has_ended = unit.iter().any(|earlier| earlier.tool == Tool::Host);
        let is_next_source =
            unit.first().is_none_or(|first| has_ended || first.operand != step.operand);
        match (tool, units.last_mut()) {
            (Tool::Preprocessor, _) if is_next_source => units.push(index..index + 1),
            (Tool::Other, _) => {}
            (_, Some(unit)) if unit.end == index => unit.end += 1,
            (Tool::Removal, _) => {}
            _ => return plain(format!("`{printed}` belongs to no CUDA source")),
        }
        steps.push(step);
    }
    let others =
        steps.iter().filter(|step| step.tool == Tool::Other).map(|step| step.words.concat());
    let others = Vec::from_iter(others).concat();
    for unit in &units {
        find_products(&mut steps[unit.clone()], &others)?;
    }
    Ok(Plan { steps, units })
}

fn tool_of(line: &str, words: Option<&Vec<String>>, unit: &[Step], scratch: &str) -> Outcome<Tool> {
    // nvcc does not quote this one's file.
    if line.strip_prefix("rm ").is_some_and(|file| file.starts_with(scratch)) {
        return Ok(Tool::Removal);
    }
    let is_ours =
        |word: &String| unit.iter().flat_map(|step| &step.writes).any(|file| word.ends_with(file));
    let Some(words) = words.filter(|words| !words.is_empty()) else {
        return match line {
            _ if line.starts_with(DEPENDENCIES) => Ok(Tool::Dependencies),
            _ if line.starts_with("--") || line.contains("__CUDACC__") => {
                plain(format!("`{line}` is no plain command"))
            }
            _ => Ok(Tool::Other),
        };
    };
    let is_temporary = |file: &str| file.starts_with(scratch);
    Ok(match words[0].rsplit('/').next().unwrap_or_default() {
        "--" => return plain(format!("`{line}` is no command")),
        "cudafe++" => Tool::Cudafe,
        "cicc" => Tool::Cicc,
        "ptxas" if words.iter().any(is_ours) => Tool::Ptxas,
        "fatbinary" if words.iter().any(is_ours) => Tool::Fatbinary,
        _ if words.has("-E") && words.has("-D__CUDACC__") => match words.value("-o") {
            Some(file) if is_temporary(file) => Tool::Preprocessor,
            _ => return plain("the preprocessed source is to be kept"),
        },
        _ if words.has("-c") && words.iter().any(|word| word.ends_with(".cudafe1.cpp")) => {
            Tool::Host
        }
        _ => Tool::Other,
    })
}

/// Notes what the step reads and writes, and has it write the user's files in the scratch folder.
fn follow_files(step: &mut Step, unit: &[Step], scratch: &str) -> Outcome<()> {
    let outputs: &[&str] = match step.tool {
        Tool::Removal | Tool::Other => return Ok(()),
        Tool::Dependencies => {
            step.words.iter().try_for_each(|file| check_output(file))?;
            // The file's name is no part of any key.
            let ours = format!("{scratch}/dependencies-{}", step.index);
            step.writes.push(ours.clone());
            step.products.push((ours, step.words.pop()));
            return Ok(());
        }
        Tool::Preprocessor | Tool::Ptxas | Tool::Host => &["-o"],
        Tool::Cudafe => &["--gen_c_file_name"],
        Tool::Cicc => &["-o", "-olto", "--stub_file_name"],
        Tool::Fatbinary => &["--create", "--embedded-fatbin"],
    };
    let program = &step.words[0];
    step.operand = match flags::operands(step.tool, &step.words).as_deref() {
        Ok([]) if step.tool == Tool::Fatbinary => String::new(),
        Ok([operand]) if step.tool != Tool::Fatbinary => (*operand).clone(),
        Ok(_) => return plain(format!("{program} gets more files than are known here")),
        Err(flag) => {
            return plain(format!("{program} gets {flag}, whose effects are not known here"));
        }
    };
    let earlier = unit.iter().flat_map(|step| &step.writes);
    step.reads = earlier
        .filter(|file| step.words.iter().any(|word| word.ends_with(*file)))
        .cloned()
        .collect();
    let has_its_input = match step.tool {
        Tool::Preprocessor => Path::new(&step.operand).is_file(),
        Tool::Fatbinary => {
            step.words.iter().filter(|word| word.starts_with("--image")).count() <= step.reads.len()
        }
        _ => step.reads.contains(&step.operand),
    };
    if !has_its_input {
        return plain(format!(
            "{program} reads what is no plain file, or what no earlier step wrote"
        ));
    }
    step.writes.extend(
        step.module_id_file().filter(|(_, writes)| *writes).map(|(file, _)| file.to_owned()),
    );
    for flag in outputs {
        let Some(file) = step.words.value(flag).map(String::from) else { continue };
        if file.starts_with(scratch) {
            step.writes.push(file);
            continue;
        }
        check_output(&file)?;
        let ours = format!("{scratch}/result-{}{flag}", step.index - unit.len());
        match step.words.has(flag) {
            true => step.words.set(flag, &ours),
            false => step.words.swap_word(&format!("{flag}={file}"), &format!("{flag}={ours}")),
        }
        step.writes.push(ours.clone());
        step.products.push((ours, Some(file)));
    }
    Ok(())
}

/// nvcc has its own words for a file that can't be written.
fn check_output(file: &str) -> Outcome<()> {
    let path = std::path::absolute(file)?;
    let is_plain = !path.exists() || path.is_file() && !crate::output::is_descriptor(&path);
    match is_plain && path.parent().is_some_and(Path::is_dir) {
        true => Ok(()),
        false => plain(format!("{file} can't be a plain file")),
    }
}

/// Adds the files that `others` name, and checks that the unit has a shape that we can run.
fn find_products(unit: &mut [Step], others: &str) -> Outcome<()> {
    let count = |tool| unit.iter().filter(|step| step.tool == tool).count();
    let embeds = unit.iter().any(|step| step.words.value("--embedded-fatbin").is_some());
    let hosts = [Tool::Cudafe, Tool::Host].map(count);
    let is_whole = hosts == [1, 1] && embeds && count(Tool::Fatbinary) == 1 || hosts == [0, 0];
    if count(Tool::Cicc) == 0 || !is_whole {
        return plain("the steps do not end in device code or an object");
    }
    for step in unit {
        let needed = step.writes.iter().filter(|file| others.contains(*file));
        step.products.extend(needed.map(|file| (file.clone(), None)));
    }
    Ok(())
}
