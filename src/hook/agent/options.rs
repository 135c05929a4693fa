//! Options and operands, read as `getopt` reads them. Names are given without dashes, several to a
//! string: `"m message"`.

#[derive(Default)]
pub struct Options {
    flags: Vec<(String, Option<String>)>,
    pub operands: Vec<String>,
    /// How many operands came before `--`.
    pub separator: Option<usize>,
    abbreviates: bool,
}

impl Options {
    /// Options anywhere among the operands. Those in `valued` take the next word.
    pub fn mixed(args: &[String], valued: &str) -> Self {
        Self::default().read(args, valued, false)
    }

    /// The same, and a long option may be cut short, as git allows.
    pub fn abbreviated(args: &[String], valued: &str) -> Self {
        Self { abbreviates: true, ..Self::default() }.read(args, valued, false)
    }

    /// Options up to the first operand, as a program that starts another reads them.
    pub fn leading(args: &[String], valued: &str) -> Self {
        Self::default().read(args, valued, true)
    }

    fn read(mut self, args: &[String], valued: &str, stops: bool) -> Self {
        let mut args = args.iter().cloned();
        while let Some(arg) = args.next() {
            if arg == "--" || arg == "--end-of-options" {
                self.separator = (arg == "--").then_some(self.operands.len());
                break;
            } else if let Some(long) = arg.strip_prefix("--") {
                self.flags.push(match long.split_once('=') {
                    Some((name, value)) => (format!("--{name}"), Some(value.to_owned())),
                    None if self.is_any(&arg, valued) => (arg, args.next()),
                    None => (arg, None),
                });
            } else if let Some(letters) = arg.strip_prefix('-').filter(|it| !it.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, rest) = (letter.to_string(), &letters[at + letter.len_utf8()..]);
                    if self.is_any(&name, valued) || rest.starts_with('=') {
                        let attached = rest.strip_prefix('=').unwrap_or(rest).to_owned();
                        self.flags.push((
                            name,
                            if rest.is_empty() { args.next() } else { Some(attached) },
                        ));
                        break;
                    }
                    self.flags.push((name, None));
                }
            } else {
                self.operands.push(arg);
                if stops {
                    break;
                }
            }
        }
        self.operands.extend(args);
        self
    }

    fn is_any(&self, given: &str, names: &str) -> bool {
        names.split(' ').any(|name| match given.strip_prefix("--") {
            None => given == name,
            // `--force` is an option of its own, not a short `--force-create`.
            Some(long) => {
                name.len() > 1
                    && name.strip_prefix(long).is_some_and(|rest| {
                        rest.is_empty() || (self.abbreviates && !rest.starts_with('-'))
                    })
            }
        })
    }

    /// Whether one of `names` is given, and not taken back by a later option.
    pub fn has(&self, names: &str) -> bool {
        let state = |(given, value): &(String, Option<String>)| {
            let opposite = given
                .strip_prefix("--no-")
                .map_or_else(|| given.replacen("--", "--no-", 1), |it| format!("--{it}"));
            if self.is_any(given, names) {
                Some(value.as_deref() != Some("false"))
            } else {
                self.is_any(&opposite, names).then_some(false)
            }
        };
        self.flags.iter().rev().find_map(state).unwrap_or(false)
    }

    pub fn values(&self, names: &str) -> Vec<&str> {
        let given = self.flags.iter().filter(|(given, _)| self.is_any(given, names));
        given.filter_map(|(_, value)| value.as_deref()).collect()
    }

    pub fn value(&self, names: &str) -> Option<&str> {
        self.values(names).pop()
    }

    pub fn operand(&self, at: usize) -> Option<&str> {
        self.operands.get(at).map(String::as_str)
    }

    pub fn words(&self) -> Vec<&str> {
        self.operands.iter().map(String::as_str).collect()
    }
}

/// Whether `word` is in a list of words with spaces between.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn git(line: &str) -> Options {
        Options::abbreviated(&shlex::split(line).unwrap(), "m message C force-create")
    }

    #[test]
    fn a_value_is_never_taken_for_an_option() {
        for line in ["-m -n x", "-am-n x", "--mess -n x", "--message=-n x"] {
            let options = git(line);
            assert_eq!(
                (options.has("n"), options.value("m message"), options.words()),
                (false, Some("-n"), vec!["x"])
            );
        }
        assert!(!git("-- -n").has("n"));
        assert_eq!(git("--force x").words(), ["x"]);
    }

    #[test]
    fn abbreviations_count_and_the_last_word_wins() {
        assert!(git("--no-veri").has("no-verify"));
        assert!(!git("--no-verify --verify").has("no-verify"));
        assert!(!git("-n --no-dry-run").has("n dry-run"));
        assert!(!git("--dry-run=false").has("n dry-run"));
    }
}
