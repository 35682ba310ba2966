//! Splits a program's arguments into options and operands, as `getopt` would.

use super::Word;

#[derive(Debug, Default)]
pub struct Arguments {
    /// Each option as `-m` or `--message`, with its value if it has one that is known.
    pub options: Vec<(String, Word)>,
    pub operands: Vec<Word>,
    /// How many of the operands came before a `--`.
    pub before_separator: Option<usize>,
}

impl Arguments {
    /// Options and operands may be mixed. `valued` lists the options that take a value, as in
    /// `"-m --message"`; one that ends in `?` takes a value only if it is attached, as `-i.bak`
    /// does.
    pub fn parse(words: &[Word], valued: &str) -> Self {
        Self::scan(words, valued, false)
    }

    /// As [`Self::parse`], but the first operand ends the options, as it does for `sudo` or `git`.
    pub fn parse_leading(words: &[Word], valued: &str) -> Self {
        Self::scan(words, valued, true)
    }

    fn scan(words: &[Word], valued: &str, stops_at_operand: bool) -> Self {
        let is_listed = |option: &str| valued.split(' ').any(|listed| listed == option);
        let mut arguments = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match word.as_deref() {
                Some("--") => {
                    arguments.before_separator = Some(arguments.operands.len());
                    break;
                }
                Some(long) if long.starts_with("--") => {
                    arguments.options.push(match long.split_once('=') {
                        Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
                        None => (
                            long.to_owned(),
                            is_listed(long).then(|| words.next()?.clone()).flatten(),
                        ),
                    });
                }
                Some(cluster) if cluster.len() > 1 && cluster.starts_with('-') => {
                    for (at, letter) in cluster.char_indices().skip(1) {
                        let (name, attached) =
                            (format!("-{letter}"), &cluster[at + letter.len_utf8()..]);
                        if is_listed(&name) && attached.is_empty() {
                            arguments.options.push((name, words.next().cloned().flatten()));
                        } else if is_listed(&name) || is_listed(&format!("{name}?")) {
                            arguments.options.push((name, Some(attached.to_owned())));
                            break;
                        } else {
                            arguments.options.push((name, None));
                        }
                    }
                }
                _ => {
                    arguments.operands.push(word.clone());
                    if stops_at_operand {
                        break;
                    }
                }
            }
        }
        arguments.operands.extend(words.cloned());
        arguments
    }

    /// Whether any of the options in `names`, such as `"-a --all"`, was given.
    pub fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    /// The last value given for any of the options.
    pub fn value(&self, names: &str) -> Option<&str> {
        self.values(names).last()?
    }

    pub fn values<'a>(&'a self, names: &str) -> impl Iterator<Item = Option<&'a str>> {
        let given = self
            .options
            .iter()
            .filter(move |(name, _)| names.split(' ').any(|wanted| wanted == name));
        given.map(|(_, value)| value.as_deref())
    }

    pub fn operand(&self, index: usize) -> Option<&str> {
        self.operands.get(index)?.as_deref()
    }
}

/// Spells out each long option that is the start of just one of those `known`, as git and GNU's
/// programs do.
pub fn spell_out(words: &[Word], known: &str) -> Vec<Word> {
    let mut words = words.to_vec();
    for word in words.iter_mut().flatten().take_while(|word| *word != "--") {
        let name = word.split('=').next().unwrap_or_default();
        let fitting: Vec<&str> =
            known.split_whitespace().filter(|it| it.starts_with(name)).collect();
        if let [only] = fitting[..]
            && name.starts_with("--")
        {
            *word = word.replacen(name, only, 1);
        }
    }
    words
}
