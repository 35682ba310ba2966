//! What a value looks like: data, code, or a stand-in for a secret.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;

/// Words that stand where a password would, and are not one.
const PLACEHOLDERS: &str = "true false null none nil undefined string password passwd pass pwd \
    secret token required optional redacted hidden filtered masked missing invalid \
    incorrect expired unknown example enabled disabled inherit boolean number object bytes \
    write read";

/// A reference to a secret, a mask over one, or a word about one.
pub(super) fn is_placeholder(value: &str) -> bool {
    let word = value.trim_end_matches([',', ';', ')', '.']).to_ascii_lowercase();
    let is_variable = |name: &str| {
        name.starts_with(['{', '(']) && !has_random_run(name)
            || is_identifier(name) && !looks_random(name)
    };
    let is_bracketed = |[open, close]: [char; 2]| {
        word.starts_with(open) && (word.ends_with(close) || !looks_random(value))
    };
    value.strip_prefix('$').is_some_and(is_variable)
        || [['{', '}'], ['<', '>'], ['[', ']']].into_iter().any(is_bracketed)
        || value.strip_prefix('%').and_then(|it| it.strip_suffix('%')).is_some_and(is_identifier)
        || ["{{", "${", "%(", "%s", "#{", "***", "...", "!ref", "your"]
            .iter()
            .any(|start| word.starts_with(start))
        || word.chars().all(|c| "x*•.-_".contains(c))
        || PLACEHOLDERS.split_whitespace().any(|placeholder| placeholder == word)
}

/// As in a lock file's `"jsonwebtoken": "^9.0.2"`, or `CREDENTIALS=/run/secrets/key.json`.
pub(super) fn is_version_or_place(value: &str) -> bool {
    let number =
        value.trim_start_matches("npm:").trim_start_matches(['^', '~', '>', '<', '=', 'v', ' ']);
    let is_version = number.split_once('.').is_some_and(|(major, rest)| {
        major.parse::<u32>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit() || c == 'x')
    });
    let is_path = ["/", "./", "~/"].iter().any(|start| value.starts_with(start))
        || value.matches('/').count() > 1;
    is_version
        || value.starts_with("workspace:")
        || value.contains("://")
        || is_path && !value.split('/').any(has_random_run) && !is_base64(value)
}

fn is_base64(value: &str) -> bool {
    value.len() >= 32 && value.chars().all(is_base64_digit) && has_random_run(value)
}

/// Whether it is a name, a colon and a password in Base64, as in basic authentication.
pub(super) fn is_encoded_login(value: &str) -> bool {
    let decoded = STANDARD_NO_PAD.decode(value.trim_end_matches('=')).unwrap_or_default();
    str::from_utf8(&decoded).is_ok_and(|it| it.contains(':') && !it.contains(char::is_control))
}

pub(super) fn is_base64_digit(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=".contains(c)
}

/// A call, an index, a generic type, a path or a member.
pub(super) fn is_code(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '@']);
    let rest = value.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
    let head = &value[..value.len() - rest.len()];
    let is_name = head.split('.').all(is_identifier) && !has_random_run(head);
    let has_operator = ["(", "[", "<", "::", "!(", "![", "->", "?.", "{", "|"]
        .iter()
        .any(|operator| rest.starts_with(operator));
    is_name && (has_operator || head.contains('.'))
}

pub(super) fn is_identifier(value: &str) -> bool {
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
            && (changes * 4 > run.len()
                || has_digit && (run.len() >= 20 && !run.contains('/') || changes >= 6))
    })
}
