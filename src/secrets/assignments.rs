//! Secrets that are known only by the name that they are given, in env files, JSON, YAML and the
//! like.
//!
//! Source code has the same shape (`password: String`, `token = next()`), so the value must also
//! look like data: the less the name promises, the more random the value must be.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::values::{
    has_random_run, is_code, is_identifier, is_placeholder, is_version_or_place, looks_random,
};
use super::{Secret, rules};
use crate::text;

pub(super) const KEYWORDS: &str = "pass|pwd|secret|token|key|credential|auth";

/// A name's telling word, and all from there to its value.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    rules::compile(
        r#"(?ix)
        (?<word> pass(?:word|wd|phrase)? | pwd | secret | token | key | credentials? | auth )
        (?: [_-]? (?: \d+ | prod(?:uction)? | dev | stag(?:e|ing) | test | ci | live | old | new | string | value | data | base(?:64)? | b64 | hex ) )?
        (?: \\?["']\]? | \] )?
        (?<sign> ,?\s*"?value"?:\ *        # `name: DB_PASSWORD`, then `value: ...`
               | :\ *[|>]-?\n\ +           # a YAML block
               | :\ *&?str(?:ing)?\ *=\ *  # a typed constant
               | [\ \t]* (?: =>? | :=? ) [\ \t]*
               | [>\ ] )                   # an XML element, or a command's option"#,
    )
});

/// A value is judged by this much of it, which keeps one enormous line from costing its square.
const JUDGED_BYTES: usize = 256;

/// What a key's name must have before `key` to promise a secret.
const SECRET_KEYS: &str = "api access secret private account auth master signing encryption \
    license app admin role subscription client";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Promise {
    /// People choose these, so they may be plain words.
    Password,
    /// Machines make these.
    Token,
    /// A name like `STRIPE_KEY` or `pass` needs a plainly random value.
    Weak,
}

struct Assignment<'a> {
    /// What is on the line before the name, or the last of that.
    lead: &'a str,
    /// The name, up to its telling word.
    prefix: &'a str,
    word: &'a str,
    sign: &'a str,
    value: &'a str,
    is_quoted: bool,
    is_in_backticks: bool,
    ends_the_line: bool,
}

pub(super) fn scan(text: &str) -> Vec<Secret> {
    let (mut secrets, mut from) = (Vec::new(), 0);
    while let Some(groups) = NAME.captures_at(text.as_bytes(), from) {
        let (start, end) = (groups.get_match().start(), groups.get_match().end());
        let group = |name| groups.name(name).map_or("", |group| &text[group.range()]);
        let before = &text[text.ceil_char_boundary(start.saturating_sub(JUDGED_BYTES))..start];
        let lead = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
        let value = value_in(text::cut(&text[end..], JUDGED_BYTES), group("sign"));
        let assignment = Assignment {
            prefix: &before[lead.len()..],
            lead: lead.rsplit('\n').next().unwrap_or(lead),
            word: group("word"),
            sign: group("sign"),
            value: &text[end + value.start..end + value.end],
            is_quoted: value.start > 0,
            is_in_backticks: text[end..].starts_with('`'),
            ends_the_line: text[end + value.end..]
                .trim_start_matches([' ', '\t'])
                .chars()
                .next()
                .is_none_or(|next| "\n#".contains(next)),
        };
        from = end;
        if assignment.is_secret() {
            let whole = value_in(&text[end..], group("sign"));
            secrets.push(Secret { range: end + whole.start..end + whole.end, kind: "secret" });
            from += whole.end;
        }
    }
    secrets
}

/// Where the value is in what follows a sign, without its quotes.
fn value_in(rest: &str, sign: &str) -> Range<usize> {
    let (opening, quote) = opening_quote(rest).unwrap_or_default();
    let inside = &rest[opening..];
    let ends_here = |&(at, c): &(usize, char)| match quote {
        // In a query or a connection string, the next `name=` ends it.
        "" if ";&,".contains(c) => inside[at + 1..]
            .trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_')
            .starts_with('='),
        "" => c.is_whitespace() || "\"'`\\".contains(c) || c == '<' && sign == ">",
        _ => c == '\n' || inside[at..].starts_with(quote) && !inside[..at].ends_with('\\'),
    };
    opening..opening + inside.char_indices().find(ends_here).map_or(inside.len(), |(at, _)| at)
}

/// How long the start of a string literal is, as in `"`, `b'` or `r#"`, and the quote that ends it.
fn opening_quote(rest: &str) -> Option<(usize, &'static str)> {
    const PREFIXES: [&str; 13] =
        ["", "b", "r", "u", "f", "rb", "br", "r#", "u8", "l", "n", "e", "@"];
    const QUOTES: [&str; 8] = ["\"\"\"", "'''", "\\\"", "\\'", "\"", "'", "`", "&quot;"];
    PREFIXES.into_iter().find_map(|prefix| {
        let (_, literal) = rest
            .split_at_checked(prefix.len())
            .filter(|(it, _)| it.eq_ignore_ascii_case(prefix))?;
        let quote = QUOTES.into_iter().find(|quote| literal.starts_with(quote))?;
        // Backticks also mark code in prose, and run a command in a shell.
        let is_one_word = || literal[1..].split_once('`').is_some_and(|(it, _)| !it.contains(' '));
        (quote != "`" || is_one_word()).then_some((prefix.len() + quote.len(), quote))
    })
}

impl Assignment<'_> {
    fn is_secret(&self) -> bool {
        let value = self.value;
        let is_assigned = match self.sign {
            // In `ask('Password: ', mask)`, that quote closes a string.
            _ if self.is_quoted && value.starts_with([',', ')', ';', ' ']) => false,
            " " => {
                // As in SQL. Where the quote closes a string, code follows it.
                let is_literal = self.word.eq_ignore_ascii_case("password")
                    && self.is_quoted
                    && !self.is_in_backticks
                    && !value.starts_with(['+', '.', '}', ']', '>', ':']);
                self.prefix.starts_with("--") && !value.starts_with('-') || is_literal
            }
            ">" => self.lead.ends_with('<'),
            // `token == other` and `token::Kind`.
            _ => self.is_quoted || !value.starts_with([':', '=']),
        };
        let Some(promise) = self.promise().filter(|_| is_assigned) else { return false };
        if is_placeholder(value) || is_version_or_place(value) || self.names_itself() {
            return false;
        }
        let is_env = self.sign == "="
            && !self.prefix.contains(char::is_lowercase)
            && !self.word.contains(char::is_lowercase);
        // In an env file, brackets are just characters.
        let is_plain_call = || {
            value.ends_with(['(', '[', ',', ')', ']'])
                && value.chars().all(|c| c.is_ascii_alphabetic() || "_.()[],".contains(c))
        };
        if !self.is_quoted && is_code(value) && (!is_env || is_plain_call()) {
            return false;
        }
        match promise {
            Promise::Weak => has_random_run(value),
            Promise::Token if is_env => {
                value.len() >= 8 && !value.bytes().all(|byte| byte.is_ascii_digit())
            }
            Promise::Token if self.is_prose() => has_random_run(value),
            Promise::Token if self.is_quoted => looks_random(value),
            Promise::Token => {
                has_random_run(value)
                    || !self.sign.starts_with(" =") && looks_random(value) && !is_identifier(value)
            }
            Promise::Password if is_env => value.len() >= 4,
            // A label such as "Enter your password" is a sentence about the secret.
            Promise::Password if self.is_quoted => {
                value.len() >= 4 && !(value.contains(' ') && value.contains(char::is_uppercase))
            }
            Promise::Password => value.len() >= 6 && self.is_bare_password(),
        }
    }

    fn promise(&self) -> Option<Promise> {
        let stem = self.prefix.trim_end_matches(['_', '-']).to_ascii_lowercase();
        let is_own_word = self.prefix.ends_with(['_', '-']) && !stem.is_empty();
        let is_shouted = is_own_word && !self.prefix.contains(char::is_lowercase);
        match self.word.to_ascii_lowercase().as_str() {
            "pass" | "pwd" if is_shouted || stem == "db" => Some(Promise::Password),
            // Alone, these are also a test's result and a folder.
            "pass" | "pwd" => {
                (is_own_word || stem.is_empty() && self.word != "PASS").then_some(Promise::Weak)
            }
            "secret" if stem == "existing" => None,
            "password" | "passwd" | "passphrase" | "secret" => Some(Promise::Password),
            "key" if stem.ends_with("secret") => Some(Promise::Password),
            "key" if SECRET_KEYS.split(' ').any(|kind| stem.ends_with(kind)) => {
                Some(Promise::Token)
            }
            "key" => (is_shouted
                && !["public", "cache", "gpg"].iter().any(|kind| stem.contains(kind)))
            .then_some(Promise::Weak),
            "auth" => (is_shouted || stem.is_empty()).then_some(Promise::Weak),
            _ => Some(Promise::Token),
        }
    }

    /// As in `failed to read secret: timed-out`.
    fn is_prose(&self) -> bool {
        self.prefix.is_empty()
            && self.sign.starts_with(':')
            && self.lead.strip_suffix(' ').is_some_and(|lead| lead.ends_with(char::is_alphabetic))
    }

    fn is_bare_password(&self) -> bool {
        let value = self.value;
        let is_words = value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        let is_setting = self.ends_the_line && !self.sign.starts_with(" =") && !self.is_prose();
        if has_random_run(value) {
            true
        } else if is_words {
            is_setting
        } else if !is_identifier(value) {
            true
        } else if value.contains(|c: char| c.is_ascii_digit()) {
            // `secret: Uint8Array,` is a field's type.
            !(self.sign.starts_with(':') && value.ends_with([',', ';', ')']))
        } else {
            let is_about_one = ["pass", "secret", "str", "_"]
                .iter()
                .any(|part| value.to_ascii_lowercase().contains(part));
            is_setting && value.len() >= 14 && value.ends_with(char::is_alphabetic) && !is_about_one
        }
    }

    /// As in `ACCESS_TOKEN = "access_token"`, or the name of the variable that holds it.
    fn names_itself(&self) -> bool {
        let letters = |text: &str| {
            text.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "")
        };
        let is_variable_name = self.value.contains('_')
            && self.value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        is_variable_name
            || letters(&[self.prefix, self.word].concat()).ends_with(&letters(self.value))
    }
}
