//! Putting today's line numbers in a log that was written before some lines of comment moved.

use std::ops::Range;

/// For each file, its name in the log and the numbers of its lines of code, then and now.
#[derive(Default)]
pub(crate) struct Renumbering(pub(crate) Vec<(String, Vec<u32>, Vec<u32>)>);

/// Where the digits that start at `start` are, if there are any.
fn digits(line: &str, start: usize) -> Option<Range<usize>> {
    let length = line[start..].bytes().take_while(u8::is_ascii_digit).count();
    (length > 0).then_some(start..start + length)
}

impl Renumbering {
    /// Knows `file(7): ...`, `line 7 of file` and `line 7`, which means the message's own file.
    /// It fails if a line that is named is gone, or a quote from the source looks like one of those.
    pub(super) fn log(&self, log: &str) -> Option<String> {
        if self.0.iter().all(|(_, then, now)| then == now) {
            return Some(log.into());
        }
        let lines = Vec::from_iter(log.split_inclusive('\n'));
        let (mut renumbered, mut own_file) = (String::new(), None);
        for (index, &line) in lines.iter().enumerate() {
            let mut places = Vec::new();
            if !line.starts_with(char::is_whitespace) && line.contains("): ") {
                let starts = |name: &String| {
                    line.strip_prefix(name.as_str()).is_some_and(|rest| rest.starts_with('('))
                };
                own_file = self.0.iter().find(|(name, ..)| starts(name));
                places.extend(
                    own_file.and_then(|file| Some((digits(line, file.0.len() + 1)?, file))),
                );
            }
            for number in
                line.match_indices("line ").filter_map(|(at, word)| digits(line, at + word.len()))
            {
                lines.get(index + 1).is_none_or(|next| next.trim() != "^").then_some(())?;
                let file = match line[number.end..].strip_prefix(" of ") {
                    Some(rest) => {
                        let rest = rest.trim_start_matches('"');
                        let named =
                            self.0.iter().filter(|(name, ..)| rest.starts_with(name.as_str()));
                        named.max_by_key(|(name, ..)| name.len())
                    }
                    None => own_file,
                };
                places.extend(file.map(|file| (number, file)));
            }
            let mut done = 0;
            for (number, (_, then, now)) in places {
                let new = now.get(then.binary_search(&line[number.clone()].parse().ok()?).ok()?)?;
                renumbered.extend([line.get(done..number.start)?, &new.to_string()]);
                done = number.end;
            }
            renumbered.push_str(&line[done..]);
        }
        Some(renumbered)
    }
}

#[test]
fn each_way_to_name_a_line_is_renumbered() {
    let moved = Renumbering(vec![
        ("a.cu".into(), vec![1, 2], vec![5, 6]),
        ("/b.h".into(), vec![1], vec![9]),
    ]);
    let log =
        "a.cu(2): warning: x (declared at line 1)\n  at line 1 of /b.h\n/c.h(2): note: at line 1\n";
    let expected =
        "a.cu(6): warning: x (declared at line 5)\n  at line 9 of /b.h\n/c.h(2): note: at line 1\n";
    assert_eq!(moved.log(log).unwrap(), expected);
    assert_eq!(moved.log("a.cu(1): warning\n  f(\"line 1\");\n  ^\n"), None);
}
