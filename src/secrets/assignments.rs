//! Secrets that are known only by the name that they are given, in env files, JSON, YAML and the like.
//!
//! Source code has the same shape (`password: String`, `token = next()`), so the value must also
//! look like data: the less the name promises, the more random the value must be.

use super::rules::Found;

pub(super) const KEYWORDS: &str = "pass|pwd|secret|token|key|credential|auth";

/// The match starts at the name's last word, which is much quicker to find than its first.
pub(super) const PATTERN: &str = r#"(?ix)
    (?<word> pass(?:word|wd|phrase)? | pwd | secret | token | key(?:_base)? | credentials? | auth )
    (?: \\?["']\]? )?
    (?<sign> [\ \t]* (?: =>? | :=? ) [\ \t]* )
    (?: "(?<double> (?:[^"\\\n]|\\.){1,4096}? )"
      | \\"(?<escaped> [^"\\\n]+ )\\"
      | '(?<single> [^'\n]+ )'
      | (?<bare> [^\s"'`\\:=] [^\s"'`\\]* ) )"#;

/// Words that stand where a password would, and are not one.
const PLACEHOLDERS: &str = "true false null none nil undefined string password passwd pass pwd secret token \
    required optional redacted hidden filtered masked missing invalid incorrect expired unknown example \
    enabled disabled inherit boolean number object bytes write read";

/// What a key's name must have before `key` to promise a secret.
const SECRET_KEYS: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "account",
    "auth",
    "master",
    "signing",
    "encryption",
    "license",
    "app",
    "admin",
    "role",
    "subscription",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    /// People choose these, so they may be plain words.
    Password,
    /// Machines make these.
    Token,
    /// Only in an env file does a name like `STRIPE_KEY` suggest a secret.
    OtherKey,
}

pub(super) fn is_secret(found: &Found<'_>) -> bool {
    let (word, sign) =
        (found.group("word").unwrap_or_default(), found.group("sign").unwrap_or_default());
    let before = found.before();
    let prefix = &before
        [before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c)).len()..];
    let (value, is_bare) = (found.secret(), found.group("bare").is_some());
    let Some(name) = classify(prefix, word) else { return false };
    let whole_name = format!("{prefix}{word}");
    if is_placeholder(value) || is_version_or_path(value) || names_itself(value, &whole_name) {
        return false;
    }
    let is_env = sign == "=" && !whole_name.contains(|c: char| c.is_ascii_lowercase());
    if is_bare && is_code(value, is_env) {
        return false;
    }
    match name {
        Name::OtherKey => is_env && has_random_run(value),
        Name::Token if is_env => {
            value.len() >= 8 && !value.bytes().all(|byte| byte.is_ascii_digit())
        }
        Name::Token if is_bare => {
            has_random_run(value)
                || sign.trim_end() != " =" && looks_random(value) && !is_identifier(value)
        }
        Name::Token => looks_random(value),
        Name::Password if is_env => value.len() >= 4,
        // A label such as "Enter your password" is a sentence about the secret.
        Name::Password if !is_bare => {
            value.len() >= 4 && !(value.contains(' ') && value.contains(char::is_uppercase))
        }
        Name::Password => is_bare_password(value, sign, found.rest()),
    }
}

fn classify(prefix: &str, word: &str) -> Option<Name> {
    let stem = prefix.trim_end_matches(['_', '-']).to_ascii_lowercase();
    let is_own_word = prefix.ends_with(['_', '-']) && !stem.is_empty();
    match word.to_ascii_lowercase().as_str() {
        // Alone, these are a test's result and a folder.
        "pass" | "pwd" => (is_own_word && !prefix.contains(char::is_lowercase) || stem == "db")
            .then_some(Name::Password),
        "password" | "passwd" | "passphrase" | "secret" => Some(Name::Password),
        "key" | "key_base" if stem.ends_with("secret") => Some(Name::Password),
        "key" | "key_base" if SECRET_KEYS.iter().any(|kind| stem.ends_with(kind)) => {
            Some(Name::Token)
        }
        "key" | "key_base" => (is_own_word
            && !["public", "cache", "gpg"].iter().any(|kind| stem.contains(kind)))
        .then_some(Name::OtherKey),
        "auth" => stem.is_empty().then_some(Name::Token),
        _ => Some(Name::Token),
    }
}

fn is_bare_password(value: &str, sign: &str, rest: &str) -> bool {
    let has_spaced_equals = sign.starts_with([' ', '\t']) && sign.contains('=');
    let ends_the_line =
        rest.trim_start_matches([' ', '\t']).chars().next().is_none_or(|next| "\n#".contains(next));
    let is_plain_word = value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_variable = is_identifier(value) && !value.contains(|c: char| c.is_ascii_digit());
    value.len() >= 6
        && if is_plain_word {
            ends_the_line && !has_spaced_equals
        } else {
            !is_variable || has_random_run(value)
        }
}

/// A reference to a secret, a mask over one, or a word about one.
pub(super) fn is_placeholder(value: &str) -> bool {
    let word = value.trim_end_matches([',', ';', ')', '.']).to_ascii_lowercase();
    let is_variable = |name: &str| {
        name.starts_with(['{', '('])
            || name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    value.strip_prefix('$').is_some_and(is_variable)
        || ["{", "<", "[", "%(", "%s", "#{", "**", "..", "!ref", "your"]
            .iter()
            .any(|start| word.starts_with(start))
        || word.chars().all(|c| "x*•.-_".contains(c))
        || PLACEHOLDERS.split_whitespace().any(|placeholder| placeholder == word)
}

/// As in a lock file's `"jsonwebtoken": "^9.0.2"`, or `CREDENTIALS=/run/secrets/key.json`.
fn is_version_or_path(value: &str) -> bool {
    let number =
        value.trim_start_matches("npm:").trim_start_matches(['^', '~', '>', '<', '=', 'v', ' ']);
    let is_version = number.split_once('.').is_some_and(|(major, rest)| {
        major.parse::<u32>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit() || c == 'x')
    });
    let is_path =
        ["/", "./", "~/"].iter().any(|start| value.starts_with(start)) && !has_random_run(value);
    is_version || is_path || value.contains("://")
}

/// As in `ACCESS_TOKEN = "access_token"`, or the name of the variable that holds it.
fn names_itself(value: &str, name: &str) -> bool {
    let letters =
        |text: &str| text.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let is_variable_name =
        value.contains('_') && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    is_variable_name || letters(name).ends_with(&letters(value))
}

/// A call, an index, a generic type, a member or a borrow.
fn is_code(value: &str, is_env: bool) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '@']);
    let rest = value.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_.".contains(c));
    let rest = if rest.len() < value.len() {
        rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c))
    } else {
        rest
    };
    let head = &value[..value.len() - rest.len()];
    let is_member = head.contains('.') && !is_env && !has_random_run(head);
    is_member
        || ["(", "[", "<", "::", "!(", "![", "->", "?.", "{", "|"]
            .iter()
            .any(|operator| rest.starts_with(operator))
}

fn is_identifier(value: &str) -> bool {
    let value = value
        .trim_start_matches(['&', '*'])
        .trim_end_matches([',', ';', ')', ':', '}', ']', '?', '>']);
    !value.starts_with(|c: char| c.is_ascii_digit())
        && value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether a value is more like something generated than like words.
pub(super) fn looks_random(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    value.len() >= 8
        && !value.contains(' ')
        && (is_mixed || value.ends_with('=') || has_random_run(value))
}

/// Whether some stretch changes between capitals, small letters and digits more often than names
/// in any style do.
pub(super) fn has_random_run(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)).any(|run| {
        let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        // A capital that begins a word is no change.
        let is_change = |pair: &&[u8]| {
            class(&pair[0]) != class(&pair[1])
                && !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase())
        };
        let changes = run.as_bytes().windows(2).filter(is_change).count();
        let has_digit = run.contains(|c: char| c.is_ascii_digit());
        run.len() >= 12
            && (changes * 4 >= run.len()
                || has_digit && run.len() >= 20 && !run.contains('/')
                || changes >= 6 && has_digit)
    })
}
