//! The shapes of secrets. Tokens are known by the prefixes that their issuers publish.

use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::{Finding, assignments};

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
pub(super) struct Found<'a> {
    text: &'a str,
    groups: Captures<'a>,
}

const fn token(kind: &'static str, keywords: &'static str, pattern: &'static str) -> Rule {
    Rule { kind, keywords, pattern, is_real: |_| true }
}

/// For a prefix that ordinary names have too.
const fn loose_token(kind: &'static str, keywords: &'static str, pattern: &'static str) -> Rule {
    Rule { kind, keywords, pattern, is_real: |found| assignments::has_random_run(found.secret()) }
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
        is_real: |found| found.secret().len() < 20_000 && found.secret().split(|c| !is_base64(c)).any(|run| run.len() >= 32),
    },
    // A log may end, or begin, in the middle of a key.
    token("private key", "private key", r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\\[rn]|\s)+[A-Za-z0-9+/=]{32,})+"),
    token("private key", "private key", r"(?m)(?:^[A-Za-z0-9+/=]{32,}\n)+(?:[A-Za-z0-9+/=]*\n)?-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"),
    Rule {
        kind: "authorization",
        keywords: "authorization",
        pattern: r#"(?i)authorization\\?["']?\]?[ \t]*[:=,][ \t]*\\?["']?(?:(?:basic|bearer|token|bot|api-?key|negotiate|ntlm) +)?([\w.~+/=:-]{8,})"#,
        is_real: |found| assignments::looks_random(found.secret()) && !found.rest().starts_with('(') && !found.secret().contains("::"),
    },
    Rule {
        kind: "password",
        keywords: "@",
        pattern: r#"://[^\s:/@"'<>]*:([^\s/"'<>]+)@[\w\[$]"#,
        is_real: |found| !assignments::is_placeholder(found.secret()),
    },
    Rule { kind: "secret", keywords: assignments::KEYWORDS, pattern: assignments::PATTERN, is_real: assignments::is_secret },
];

pub(super) fn scan(text: &str) -> Vec<Finding> {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let lower_case = text.to_ascii_lowercase();
    let mut findings = Vec::new();
    for (rule, compiled) in
        RULES.iter().zip(&COMPILED).filter(|(rule, _)| rule.may_match(&lower_case))
    {
        let pattern = compiled.get_or_init(|| rule.compile());
        let mut from = 0;
        while let Some(groups) = pattern.captures_at(text.as_bytes(), from) {
            let found = Found { text, groups };
            let is_real = (rule.is_real)(&found);
            // A false match may hide a real one in what it took for its secret.
            from = if is_real {
                found.range().end
            } else {
                found.range().start.max(found.groups.get_match().start() + 1)
            };
            findings.extend(is_real.then(|| Finding { range: found.range(), kind: rule.kind }));
        }
    }
    findings
}

impl Rule {
    fn may_match(&self, lower_case: &str) -> bool {
        self.keywords.split('|').any(|keyword| lower_case.contains(keyword))
    }

    /// Without Unicode, which would take far longer to compile and which no token uses.
    fn compile(&self) -> Regex {
        RegexBuilder::new(self.pattern).unicode(false).build().expect("a test compiles every rule")
    }
}

impl Found<'_> {
    pub fn secret(&self) -> &str {
        &self.text[self.range()]
    }

    pub fn group(&self, name: &str) -> Option<&str> {
        self.text.get(self.groups.name(name)?.range())
    }

    /// The text before the match.
    pub fn before(&self) -> &str {
        &self.text[..self.text.floor_char_boundary(self.groups.get_match().start())]
    }

    /// The text after the secret.
    pub fn rest(&self) -> &str {
        &self.text[self.range().end..]
    }

    fn range(&self) -> std::ops::Range<usize> {
        let last = self.groups.iter().flatten().last().unwrap_or_else(|| self.groups.get_match());
        self.text.floor_char_boundary(last.start())..self.text.ceil_char_boundary(last.end())
    }
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=".contains(c)
}

#[cfg(test)]
#[test]
fn every_rule_compiles_and_has_keywords_in_lower_case() {
    for rule in RULES {
        assert!(!rule.compile().is_match(b""), "{}", rule.kind);
        assert_eq!(rule.keywords, rule.keywords.to_lowercase());
    }
}
