//! `tally COMMAND...` runs tests, and ends with a count in which a skipped one has not passed.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitCode};

fn main() -> io::Result<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let (reader, writer) = io::pipe()?;
    let mut child = Command::new(words.next().expect("a command"))
        .args(words)
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let (mut ended_well, mut failed) = (0, 0);
    let (mut skipped, mut failures) = (BTreeSet::new(), BTreeSet::new());
    for line in BufReader::new(reader).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        if let Some((name, _)) =
            line.split_once("SKIPPED ").and_then(|(_, rest)| rest.split_once(": "))
        {
            skipped.insert(name.to_owned());
        } else if let Some(name) =
            line.strip_prefix("---- ").and_then(|rest| rest.split(' ').next())
        {
            failures.insert(name.to_owned());
        } else if line.starts_with("test result: ") {
            let count = |label| {
                line.split_once(label)
                    .and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok())
            };
            ended_well = count(" passed").unwrap_or(0_usize);
            failed = count(" failed;").unwrap_or(0_usize);
        }
    }
    let skipped = Vec::from_iter(skipped.difference(&failures));
    let passed = ended_well.saturating_sub(skipped.len());
    println!("{passed} passed, {failed} failed, {} skipped in whole or in part", skipped.len());
    skipped.iter().for_each(|name| println!("  skipped: {name}"));
    Ok(if child.wait()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
