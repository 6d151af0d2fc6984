//! A shell's command line as words, where the shell would do no more than quote and substitute.

/// Gives `None` for any other syntax. `variable` gives the value of a `$NAME`.
pub(crate) fn words(line: &str, variable: &dyn Fn(&str) -> Option<String>) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        let mut push = |text: &str| word.get_or_insert_default().push_str(text);
        match (quote, letter) {
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '"' | '\'') => {
                push("");
                quote = Some(letter);
            }
            (Some(open), _) if letter == open => quote = None,
            (None, '\\') => push(letters.next()?.encode_utf8(&mut [0; 4])),
            (Some('"'), '\\') => {
                let escaped = letters.next_if(|next| "\"\\$`".contains(*next));
                push(escaped.unwrap_or('\\').encode_utf8(&mut [0; 4]));
            }
            (Some('"'), '$') => {
                let in_name =
                    || letters.next_if(|next| next.is_ascii_alphanumeric() || *next == '_');
                push(&variable(&String::from_iter(std::iter::from_fn(in_name)))?);
            }
            (Some('"'), '`') => return None,
            (None, _) if "$`|&;<>()*?[]{}#~!\n".contains(letter) => return None,
            _ => push(letter.encode_utf8(&mut [0; 4])),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[test]
fn only_quotes_and_known_variables_are_understood() {
    let split = |line: &str| words(line, &|name| (name == "BIN").then(|| "/b in".into()));
    let line = r#""$BIN/cicc"  -D "X=\"a b\"\n" --c=" " '$"' a\ b """#;
    assert_eq!(
        split(line).unwrap(),
        ["/b in/cicc", "-D", "X=\"a b\"\\n", "--c= ", "$\"", "a b", ""]
    );
    assert_eq!(
        split(&crate::driver::health::loader::quoted("it's $5".as_ref())).unwrap(),
        ["it's $5"]
    );
    for line in ["a; b", "\"`ar`\" cr", "\"$OTHER\"", "$BIN/cicc", "a > b", "*.cu", "\"open"] {
        assert_eq!(split(line), None, "{line}");
    }
}
