//! Expands a word as the shell would: quotes, known variables, `~`, braces and globs.
//!
//! During expansion a word is held as a pattern: a string in which a backslash marks each character that was
//! quoted and so has no special meaning.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use tree_sitter::Node;

use super::Word;

/// A word that expands to more than this counts as unknown.
const MAX_EXPANSIONS: usize = 5_000;

/// What the shell knows at one point of a command.
#[derive(Clone, Default)]
pub struct ShellState {
    /// `None` after a `cd` to somewhere unknown.
    pub cwd: Option<PathBuf>,
    pub variables: HashMap<String, String>,
    pub arrays: HashMap<String, Vec<Word>>,
}

impl ShellState {
    /// A path as the program will read it.
    pub fn path(&self, word: &str) -> Option<PathBuf> {
        let path = Path::new(word);
        if path.is_absolute() { Some(path.to_owned()) } else { Some(self.cwd.as_ref()?.join(path)) }
    }

    /// The arguments that a word becomes.
    pub fn expand(&self, node: Node<'_>, source: &str) -> Vec<Word> {
        let text = &source[node.byte_range()];
        let Some(patterns) =
            self.pattern(node, source, false).and_then(|pattern| expand_braces(&pattern))
        else {
            let array = text
                .trim_matches('"')
                .strip_prefix("${")
                .and_then(|name| self.arrays.get(name.strip_suffix("[@]}")?));
            // `--message=$(date)` is an option whatever its value, which is left empty.
            let option = text
                .split_inclusive('=')
                .next()
                .filter(|name| name.starts_with("--") && name.ends_with('='));
            return array.cloned().unwrap_or_else(|| vec![option.map(str::to_owned)]);
        };
        let fields =
            patterns.iter().flat_map(|pattern| split_unquoted(pattern, char::is_whitespace));
        // `""` is an empty argument, whereas an unquoted empty variable is no argument.
        let is_quoted = text.contains(['"', '\'']);
        fields
            .filter(|field| is_quoted || !field.is_empty())
            .flat_map(|field| self.expand_globs(field))
            .map(Some)
            .collect()
    }

    /// A word that is neither split nor matched, as on the right of an assignment.
    pub fn value(&self, node: Node<'_>, source: &str) -> Word {
        self.pattern(node, source, false).map(|pattern| unquote(&pattern))
    }

    fn pattern(&self, node: Node<'_>, source: &str, in_quotes: bool) -> Option<String> {
        let text = &source[node.byte_range()];
        let substituted =
            |value: &str| if in_quotes { quote(value) } else { value.replace('\\', r"\\") };
        match node.kind() {
            "word" if text == "~" || text.starts_with("~/") => {
                Some(quote(&self.variable("HOME")?) + &text[1..])
            }
            "word" | "number" | "$" | "==" | "=~" => Some(text.to_owned()),
            "raw_string" => Some(quote(text.get(1..text.len() - 1)?)),
            "ansi_c_string" if !text.contains('\\') => Some(quote(text.get(2..text.len() - 1)?)),
            "simple_expansion" | "expansion" => self
                .variable(text.trim_start().trim_start_matches(['$', '{']).trim_end_matches('}'))
                .as_deref()
                .map(substituted),
            "command_substitution" => self.known_output(text).as_deref().map(quote),
            "command_name" | "concatenation" => node
                .children(&mut node.walk())
                .map(|part| self.pattern(part, source, false))
                .collect(),
            "string" => {
                let (mut pattern, mut done) = (String::new(), node.start_byte() + 1);
                for part in node
                    .named_children(&mut node.walk())
                    .filter(|part| part.kind() != "string_content")
                {
                    // The parser counts the blanks before an expansion as part of it.
                    let start = part.end_byte() - source[part.byte_range()].trim_start().len();
                    pattern += &quote(&unescape_in_quotes(source.get(done..start)?));
                    pattern += &self.pattern(part, source, true)?;
                    done = part.end_byte();
                }
                Some(pattern + &quote(&unescape_in_quotes(source.get(done..node.end_byte() - 1)?)))
            }
            _ => None,
        }
    }

    fn variable(&self, name: &str) -> Word {
        match name {
            _ if self.variables.contains_key(name) => self.variables.get(name).cloned(),
            "PWD" => Some(self.cwd.as_ref()?.to_str()?.to_owned()),
            "HOME" => Some(dirs::home_dir()?.to_str()?.to_owned()),
            _ => None,
        }
    }

    /// What `$(pwd)` or `$(git rev-parse --show-toplevel)` prints. Any other output is unknown.
    fn known_output(&self, substitution: &str) -> Word {
        let command =
            substitution.trim().trim_start_matches(['$', '(', '`']).trim_end_matches([')', '`']);
        let cwd = self.cwd.as_deref()?;
        let output = match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["pwd"] => cwd.to_owned(),
            ["git", "rev-parse", "--show-toplevel"] => {
                crate::git::Repo::discover(cwd).ok()?.here().root.clone()
            }
            _ => return None,
        };
        output.into_os_string().into_string().ok()
    }

    /// The files that a pattern matches, or the pattern itself if none does.
    fn expand_globs(&self, pattern: &str) -> Vec<String> {
        let is_glob =
            |pattern: &str| unquoted_chars(pattern).any(|(_, c)| matches!(c, '*' | '?' | '['));
        if !is_glob(pattern) {
            return vec![unquote(pattern)];
        }
        let mut found = vec![String::new()];
        for step in pattern.split_inclusive('/') {
            let (name, slash) = step.strip_suffix('/').map_or((step, ""), |name| (name, "/"));
            let next = |folder: &String| {
                let names = if is_glob(name) {
                    self.matching_names(folder, name)
                } else {
                    vec![unquote(name)]
                };
                names.into_iter().map(|name| format!("{folder}{name}{slash}")).collect::<Vec<_>>()
            };
            found = found.iter().flat_map(next).take(MAX_EXPANSIONS).collect();
        }
        found.retain(|path| self.path(path).is_some_and(|path| path.symlink_metadata().is_ok()));
        found.sort();
        if found.is_empty() { vec![unquote(pattern)] } else { found }
    }

    fn matching_names(&self, folder: &str, pattern: &str) -> Vec<String> {
        let Ok(glob) = GlobBuilder::new(pattern).backslash_escape(true).build() else {
            return Vec::new();
        };
        let matcher = glob.compile_matcher();
        let entries = self
            .path(folder)
            .and_then(|folder| folder.read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names
            .filter(|name| {
                matcher.is_match(name) && (pattern.starts_with('.') || !name.starts_with('.'))
            })
            .collect()
    }
}

fn quote(text: &str) -> String {
    let is_special = |c: char| c.is_whitespace() || r"\*?[]{},".contains(c);
    text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}

fn unquote(pattern: &str) -> String {
    let mut chars = pattern.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) }))
        .collect()
}

/// Between double quotes, a backslash is special before only a few characters.
fn unescape_in_quotes(text: &str) -> String {
    let mut chars = text.chars().peekable();
    std::iter::from_fn(|| {
        let c = chars.next()?;
        Some(chars.next_if(|next| c == '\\' && r#"$`"\"#.contains(*next)).unwrap_or(c))
    })
    .collect()
}

/// The characters of a pattern that were not quoted, with their offsets.
fn unquoted_chars(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_quoted = false;
    pattern.char_indices().filter(move |&(_, c)| {
        let was_quoted = std::mem::replace(&mut is_quoted, false);
        is_quoted = c == '\\' && !was_quoted;
        !was_quoted && !is_quoted
    })
}

fn split_unquoted(pattern: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut start = 0;
    let separators =
        unquoted_chars(pattern).filter(|&(_, c)| is_separator(c)).map(|(at, c)| (at, c.len_utf8()));
    separators
        .chain([(pattern.len(), 0)])
        .map(|(at, width)| &pattern[std::mem::replace(&mut start, at + width)..at])
        .collect()
}

/// `a.{rs,md}` becomes `a.rs` and `a.md`.
fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    let (mut pending, mut expanded) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = pending.pop() {
        match innermost_braces(&pattern) {
            Some((open, close)) => {
                let choices = split_unquoted(&pattern[open + 1..close], |c| c == ',');
                pending.extend(
                    choices
                        .iter()
                        .rev()
                        .map(|choice| [&pattern[..open], choice, &pattern[close + 1..]].concat()),
                );
            }
            None if expanded.contains(&pattern) => {}
            None => expanded.push(pattern),
        }
        if pending.len() + expanded.len() > MAX_EXPANSIONS {
            return None;
        }
    }
    Some(expanded)
}

/// Where the first innermost braces with a comma in them open and close.
fn innermost_braces(pattern: &str) -> Option<(usize, usize)> {
    let (mut open, mut has_comma) = (None, false);
    unquoted_chars(pattern).find_map(|(at, c)| {
        match c {
            '{' => (open, has_comma) = (Some(at), false),
            ',' => has_comma = true,
            '}' => return open.take().filter(|_| has_comma).map(|open| (open, at)),
            _ => {}
        }
        None
    })
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::shell::testing::Sample;

    /// Expands each row's words. `?` stands for an unknown word, and `ROOT` for the folder.
    #[track_caller]
    fn check(rows: &[(&str, &[&str])]) {
        let sample = Sample::new();
        let variables =
            [("ONE", "one"), ("TWO", "a b"), ("EMPTY", ""), ("GLOB", "*.rs"), ("HOME", "/home/me")];
        let scope = ShellState {
            cwd: Some(sample.root.clone()),
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
            arrays: [("LIST".into(), vec![Some("x".into()), Some("y z".into())])].into(),
        };
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).unwrap();
        for (words, expected) in rows {
            let source = format!("echo {words}");
            let tree = parser.parse(&source, None).unwrap();
            let command = tree.root_node().child(0).unwrap();
            let expanded: Vec<_> = command
                .children_by_field_name("argument", &mut command.walk())
                .flat_map(|word| scope.expand(word, &source))
                .map(|word| {
                    word.unwrap_or("?".into()).replace(sample.root.to_str().unwrap(), "ROOT")
                })
                .collect();
            assert_eq!(expanded, *expected, "{words}");
        }
    }

    #[test]
    fn quotes_and_backslashes_keep_a_word_whole() {
        check(&[
            ("a b", &["a", "b"]),
            (r#"'a b' "c d" e\ f"#, &["a b", "c d", "e f"]),
            (r#"a"b"'c' $'d'"#, &["abc", "d"]),
            (r#"'$ONE' "\$ONE" "a\b""#, &["$ONE", "$ONE", r"a\b"]),
            ("'' a", &["", "a"]),
        ]);
    }

    #[test]
    fn a_known_variable_is_split_unless_it_is_quoted() {
        check(&[
            ("$ONE ${ONE}.rs", &["one", "one.rs"]),
            ("$TWO", &["a", "b"]),
            (r#""$TWO" "x $ONE""#, &["a b", "x one"]),
            (r#"$EMPTY a "$EMPTY""#, &["a", ""]),
            (r#""${LIST[@]}""#, &["x", "y z"]),
            ("~/a '~/a'", &["/home/me/a", "~/a"]),
            (r#"$PWD/a "$(pwd)" `git rev-parse --show-toplevel`"#, &["ROOT/a", "ROOT", "ROOT"]),
        ]);
    }

    #[test]
    fn what_only_running_would_tell_is_unknown() {
        check(&[
            ("$UNSET a", &["?", "a"]),
            (r#""a$UNSET""#, &["?"]),
            ("$(date) $((1 + 1)) ${ONE:-x}", &["?", "?", "?"]),
            (r"$'a\n'", &["?"]),
            ("--message=$(date)", &["--message="]),
        ]);
    }

    #[test]
    fn braces_multiply_a_word() {
        check(&[
            ("a.{rs,md}", &["a.rs", "a.md"]),
            ("{a,b}{1,2}", &["a1", "a2", "b1", "b2"]),
            ("x{a,{b,c}}", &["xa", "xb", "xc"]),
            ("'{a,b}' x{a}", &["{a,b}", "x{a}"]),
        ]);
    }

    #[test]
    fn a_glob_gives_the_files_that_it_matches_or_else_itself() {
        check(&[
            ("*.rs", &["a.rs", "b.rs"]),
            (".*.rs", &[".hidden.rs"]),
            ("*/*.rs s?c/app.rs", &["src/app.rs", "src/app.rs"]),
            ("x[ab].rs *.md */none.rs", &["x[ab].rs", "*.md", "*/none.rs"]),
            (r"'*.rs' \*.rs", &["*.rs", "*.rs"]),
            (r#"$GLOB "$GLOB""#, &["a.rs", "b.rs", "*.rs"]),
        ]);
    }

    #[test]
    fn a_word_that_multiplies_too_far_is_unknown() {
        check(&[(&"x{a,b}".repeat(13), &["?"])]);
    }
}
