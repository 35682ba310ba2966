//! The shapes of secrets. Tokens are known by the prefixes that their issuers publish.

use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::{Secret, values};

struct Rule {
    kind: &'static str,
    /// The pattern is compiled only for a text that holds one of these `|`-separated words, in any case.
    keywords: &'static str,
    /// The secret is the last group that matched, or else the whole match.
    pattern: &'static str,
    /// Tells a real secret from an example or a name, given all of the groups.
    is_real: fn(&Found<'_>) -> bool,
}

/// One match, in its text.
struct Found<'a> {
    text: &'a str,
    groups: Captures<'a>,
}

const fn token(kind: &'static str, keywords: &'static str, pattern: &'static str) -> Rule {
    Rule { kind, keywords, pattern, is_real: |_| true }
}

/// For a prefix that ordinary names have too.
const fn loose_token(kind: &'static str, keywords: &'static str, pattern: &'static str) -> Rule {
    Rule { kind, keywords, pattern, is_real: |found| values::has_random_run(found.secret()) }
}

#[rustfmt::skip]
const RULES: &[Rule] = &[
    token("age key", "age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{40,}"),
    token("Anthropic key", "sk-ant-", r"\bsk-ant-[\w-]{20,}"),
    token("AWS key id", "akia|asia", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    token("Databricks token", "dapi", r"\bdapi[a-f0-9]{32}\b"),
    token("DigitalOcean token", "_v1_", r"\bdo[por]_v1_[a-f0-9]{40,}"),
    token("Discord webhook", "/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{30,})"),
    token("Docker token", "dckr_", r"\bdckr_[po]at_[\w-]{20,}"),
    token("GitHub token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", r"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    token("GitLab token", "glpat-|glptt-|glrt-|gldt-|glcbt-", r"\bgl(?:pat|ptt|rt|dt|cbt)-[\w-]{20,}(?:\.[\w-]+)*"),
    token("Google key", "aiza|gocspx-|ya29.", r"\b(?:AIza[\w-]{35,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,})"),
    token("Grafana token", "glsa_|glc_ey", r"\b(?:glsa_\w{32,}|glc_ey[A-Za-z0-9+/=]{30,})"),
    token("Groq key", "gsk_", r"\bgsk_[A-Za-z0-9]{40,}"),
    token("Hugging Face token", "hf_", r"\bhf_[A-Za-z0-9]{30,}"),
    token("JWT", "eyj", r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    token("Linear key", "lin_api_", r"\blin_api_[A-Za-z0-9]{30,}"),
    token("Notion token", "ntn_", r"\bntn_[A-Za-z0-9]{40,}"),
    token("npm token", "npm_", r"\bnpm_[A-Za-z0-9]{36,}"),
    token("Perplexity key", "pplx-", r"\bpplx-[A-Za-z0-9]{40,}"),
    token("PyPI token", "pypi-ag", r"\bpypi-Ag[\w-]{40,}"),
    token("Replicate token", "r8_", r"\br8_[A-Za-z0-9]{35,}"),
    token("SendGrid key", "sg.", r"\bSG\.[\w-]{20,}\.[\w-]{30,}"),
    token("Sentry token", "sntry", r"\bsntry[su]_[\w+/=-]{30,}"),
    token("Shopify token", "shpat_|shpss_|shpca_|shppa_", r"\bshp(?:at|ss|ca|pa)_[a-fA-F0-9]{32}"),
    token("Slack token", "xox|xapp-", r"\b(?:xox[abeoprs]|xapp)-[A-Za-z0-9]+-[\w-]{10,}"),
    token("Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/\w+/(\w+/\w+/[\w/]{16,})"),
    token("Stripe key", "k_live_|k_test_|whsec_", r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    token("Supabase key", "sbp_|sb_secret_", r"\b(?:sbp_[a-f0-9]{40}|sb_secret_[\w-]{20,})"),
    token("Tailscale key", "tskey-", r"\btskey-[a-z]+-[\w-]{20,}"),
    token("Telegram token", ":aa", r"\d{8,10}:AA[\w-]{33}"),
    token("Twilio key", "sk", r"\bSK[a-f0-9]{32}\b"),
    token("Vault token", "hvs.|hvb.", r"\bhv[sb]\.[\w-]{24,}"),
    token("xAI key", "xai-", r"\bxai-[A-Za-z0-9]{40,}"),
    loose_token("API key", "sk-", r"\bsk-[\w-]{20,}"),
    loose_token("bearer token", "bearer ", r"\b[Bb]earer ([\w.~+/=-]{16,})"),
    loose_token("signature", "sig=|signature=", r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,})"),
    Rule {
        kind: "private key",
        keywords: "private key",
        // What is between may carry each line's timestamp, or be one line with `\n` in it.
        pattern: r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?s:.)*?-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
        is_real: |found| found.secret().len() < 20_000 && found.secret().split(|c| !values::is_base64_digit(c)).any(|run| run.len() >= 32),
    },
    // A log may end, or begin, in the middle of a key.
    token("private key", "private key", r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\\[rn]|\s)+[A-Za-z0-9+/=]{32,}|\n[^\n]*?[A-Za-z0-9+/=]{48,})+"),
    token("private key", "private key", r"(?m)(?:^[A-Za-z0-9+/=]{32,}\n)+(?:[A-Za-z0-9+/=]*\n)?-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"),
    Rule {
        kind: "authorization",
        keywords: "authorization",
        pattern: r#"(?i)authorization\\?["']?\]?[ \t]*(?:=>|:=|[:=,])[ \t]*\[?(?:[bfru]?\\?["'`])?(?:(?:basic|bearer|token|bot|api-?key|negotiate|ntlm) +)?([\w.~+/=:-]{8,})"#,
        is_real: |found| values::looks_random(found.secret()) && !found.rest().starts_with('(') && !found.secret().contains("::"),
    },
    Rule {
        kind: "password",
        keywords: "@",
        pattern: r#":(?://|\\/\\/)[^\s:/"'<>]*:([^\s/"'<>]+)@[\w\[$]"#,
        // Not a port before a query, nor an image's tag before its digest.
        is_real: |found| {
            let is_port = found.secret().trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['?', '#']);
            !values::is_placeholder(found.secret()) && !is_port && !found.rest().starts_with("@sha256:")
        },
    },
    Rule {
        kind: "password",
        keywords: "@",
        // With a slash in it, which otherwise begins the path after a port or a drive.
        pattern: r#"://[\w.%+~-]*:([^\s"'<>@]*/[^\s"'<>@]*)@[\w\[$]"#,
        is_real: |found| {
            let first = found.secret().split(['/', '?', '#']).next().unwrap_or_default();
            let is_port = first.bytes().all(|byte| byte.is_ascii_digit()) || values::is_placeholder(first) || first.eq_ignore_ascii_case("port") || first.starts_with('%');
            (!is_port || first.is_empty() && values::has_random_run(found.secret())) && !found.secret().contains("://") && !found.rest().starts_with("@sha256:")
        },
    },
    Rule {
        kind: "password",
        keywords: "postgres|mysql|mariadb|mongodb|redis|amqp",
        // These have no `@` in their paths, so all up to the last one is the password.
        pattern: r#"(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?)(?:\+\w+)?://[\w.%+~-]*:([^\s"'<>]+)@[\w\[$]"#,
        is_real: |found| {
            let has_query = found.secret().split_once(['?', ';']).is_some_and(|(_, query)| query.contains('='));
            !has_query && !found.secret().contains("://") && !values::is_placeholder(found.secret())
        },
    },
    Rule {
        kind: "password",
        keywords: "@tcp(|@unix(|--password-stdin|--requirepass|--masterauth",
        // Go's address of a database, a password that is piped in, and a Compose file's list.
        pattern: r#"\w:([^\s:"']+)@(?:tcp|unix)\(|echo (?:-n )?["']?([^\s"'|]+)["']? *\|[^\n|]* --password-stdin|--(?:requirepass|masterauth)(?:, *|\n *- )([^\s"',\]]+)"#,
        is_real: |found| !values::is_placeholder(found.secret()),
    },
    Rule {
        kind: "authorization",
        keywords: "basic ",
        pattern: r"\b(?i:basic) +([A-Za-z0-9+/]{8,}=*)",
        is_real: |found| values::is_encoded_login(found.secret()),
    },
    Rule {
        kind: "password",
        keywords: "identified |password(|define(",
        // SQL, a setter, and PHP's constants.
        pattern: r#"(?i)(?:identified (?:with \w+ )?by +|(?:[ =]|set_?)password\(|define\( ?['"]\w*(?:password|secret)['"], ?)(?:'([^'\n]{4,})'|"([^"\n]{4,})")"#,
        is_real: |found| !values::is_placeholder(found.secret()) && !found.secret().ends_with([':', ' ']),
    },
    Rule {
        kind: "password",
        keywords: "machine ",
        // A `.netrc` file.
        pattern: r"\bmachine \S+\s+login \S+\s+password (\S+)",
        is_real: |found| !values::is_placeholder(found.secret()),
    },
    loose_token("token", "@", r"://([\w-]{20,})@"),
    loose_token("cookie", "cookie", r"(?i)cookie:[^\n]*?(?:session|sid|auth|token)[\w.-]*=([^\s;]{12,})"),
];

pub(super) fn scan(text: &str, has_any: impl Fn(&str) -> bool) -> Vec<Secret> {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let mut secrets = Vec::new();
    for (rule, compiled) in RULES.iter().zip(&COMPILED).filter(|(rule, _)| has_any(rule.keywords)) {
        let mid_word = rule.pattern.strip_prefix(r"\b");
        let pattern = compiled.get_or_init(|| compile(mid_word.unwrap_or(rule.pattern)));
        let matches = pattern.captures_iter(text.as_bytes()).map(|groups| Found { text, groups });
        let real = matches
            .filter(|found| (mid_word.is_none() || found.starts_a_word()) && (rule.is_real)(found));
        secrets.extend(real.map(|found| Secret { range: found.range(), kind: rule.kind }));
    }
    secrets
}

/// Without Unicode, which would take far longer to compile and which no token uses.
pub(super) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the tests compile every pattern")
}

impl Found<'_> {
    fn secret(&self) -> &str {
        &self.text[self.range()]
    }

    /// What a leading `\b` means here: a word may also start after an escape such as `\n` or `%20`.
    fn starts_a_word(&self) -> bool {
        match self.text.as_bytes()[..self.groups.get_match().start()] {
            [.., b'\\', _] | [.., b'%', _, _] | [] => true,
            [.., last] => !last.is_ascii_alphanumeric(),
        }
    }

    /// The text after the secret.
    fn rest(&self) -> &str {
        &self.text[self.range().end..]
    }

    fn range(&self) -> std::ops::Range<usize> {
        let last = self.groups.iter().flatten().last().unwrap_or_else(|| self.groups.get_match());
        self.text.floor_char_boundary(last.start())..self.text.ceil_char_boundary(last.end())
    }
}

#[cfg(test)]
#[test]
fn every_rule_compiles_and_has_keywords_in_lower_case() {
    for rule in RULES {
        assert!(!compile(rule.pattern).is_match(b""), "{}", rule.kind);
        assert_eq!(rule.keywords, rule.keywords.to_lowercase());
    }
}
