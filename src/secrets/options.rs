//! Passwords on command lines, which only the program tells apart: `-p` is a password to
//! `docker login`, a port to `docker run`, and takes no value for `mkdir`.

use std::ops::Range;

use super::Secret;
use super::values::is_placeholder;

/// A command is read no further, which keeps one enormous line from costing its square.
const MAX_WORDS: usize = 64;
const MAX_PATH_BYTES: usize = 256;
const QUOTES: [&str; 3] = ["\\\"", "\"", "'"];

/// How a program takes a password.
#[derive(Clone, Copy)]
struct Syntax {
    options: &'static [&'static str],
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `-p X`, `-pX` or `-p=X`.
    Plain,
    /// Only `-pX`. By itself, the option asks for the password.
    Joined,
    /// Only under the subcommand `login`.
    Login,
    /// Only before the command that the program runs, which has options of its own.
    Leading,
    /// After a user's name or the like, and this character.
    After(char),
}

fn syntax_of(program: &str) -> Option<Syntax> {
    let (options, form): (&[&str], _) = match program {
        "docker" | "podman" | "buildah" | "skopeo" | "nerdctl" | "helm" | "oras" | "crane"
        | "cosign" | "oc" | "az" | "cf" => (&["-p", "--password"], Form::Login),
        "mysql" | "mysqldump" | "mysqladmin" | "mysqlimport" | "mysqlcheck" | "mysqlshow"
        | "mysqlsh" | "mariadb" | "mariadb-dump" | "mariadb-admin" | "7z" | "7za" | "rar"
        | "unrar" => (&["-p"], Form::Joined),
        "mongo" | "mongosh" | "mongodump" | "mongorestore" | "mongoexport" | "mongoimport"
        | "cqlsh" | "cypher-shell" | "rabbitmqadmin" | "twine" => {
            (&["-p", "--password"], Form::Plain)
        }
        "redis-cli" | "valkey-cli" | "redis-benchmark" => (&["-a", "--pass"], Form::Plain),
        "redis-server" | "valkey-server" => (&["--requirepass", "--masterauth"], Form::Plain),
        "sqlcmd" | "bcp" | "mosquitto_pub" | "mosquitto_sub" | "ipmitool" | "zip" | "unzip" => {
            (&["-P"], Form::Plain)
        }
        "ldapsearch" | "ldapadd" | "ldapmodify" | "ldapdelete" | "ldapwhoami" => {
            (&["-w"], Form::Plain)
        }
        "keytool" | "jarsigner" => {
            (&["-storepass", "-keypass", "-srcstorepass", "-deststorepass"], Form::Plain)
        }
        "influx" => (&["-password"], Form::Plain),
        "sshpass" => (&["-p"], Form::Leading),
        "curl" => (&["-u", "--user", "-U", "--proxy-user"], Form::After(':')),
        "http" | "https" | "xh" => (&["-a", "--auth"], Form::After(':')),
        "openssl" => (&["-pass", "-passin", "-passout", "-password"], Form::After(':')),
        "smbclient" | "rpcclient" => (&["-U", "--user"], Form::After('%')),
        "lftp" => (&["-u"], Form::After(',')),
        _ => return None,
    };
    Some(Syntax { options, form })
}

pub(super) fn scan(text: &str) -> Vec<Secret> {
    let (mut secrets, mut start) = (Vec::new(), 0);
    for name in text.as_bytes().split(|byte| !is_in_name(char::from(*byte))) {
        let name_at = start..start + name.len();
        start = name_at.end + 1;
        let Some(syntax) = text.get(name_at.clone()).and_then(syntax_of) else { continue };
        if is_run(&text[..name_at.start]) {
            let passwords = syntax.passwords(text, &words_after(text, name_at.end));
            secrets.extend(passwords.into_iter().map(|range| Secret { range, kind: "password" }));
        }
    }
    secrets
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_".contains(c)
}

/// Whether a program's name after this text is the program, and not a folder or a container.
fn is_run(before: &str) -> bool {
    let lead = before[before.ceil_char_boundary(before.len().saturating_sub(MAX_PATH_BYTES))..]
        .trim_end_matches(|c: char| !c.is_whitespace());
    let lead = lead.trim_end_matches([' ', '\t']);
    let starts_command = lead.is_empty()
        || lead.ends_with(['\n', '$', '#', '+', ';', '&', '|'])
        || lead.ends_with("sudo");
    let is_folder = before.ends_with('/')
        && !(starts_command || before.ends_with("bin/") || before.ends_with("./"));
    !is_folder && !before.ends_with("-name ") && !before.ends_with("-name=")
}

impl Syntax {
    fn passwords(self, text: &str, words: &[Range<usize>]) -> Vec<Range<usize>> {
        let word = |place: usize| &text[words[place].clone()];
        let earlier = |place: usize| (0..place).map(word);
        let applies = |&place: &usize| match self.form {
            Form::Login => {
                earlier(place).find(|it| ["login", "run", "exec", "create", "compose"].contains(it))
                    == Some("login")
            }
            Form::Leading => earlier(place).all(|it| it.starts_with('-')),
            _ => true,
        };
        let value_at = |place: usize| match self.option_length(word(place))? {
            length if length < word(place).len() => {
                Some(words[place].start + length..words[place].end)
            }
            _ if self.form == Form::Joined => None,
            _ => words.get(place + 1).filter(|_| !word(place + 1).starts_with('-')).cloned(),
        };
        let values = (0..words.len()).filter_map(|it| Some((it, value_at(it)?)));
        values
            .filter(|(it, _)| applies(it))
            .filter_map(|(_, it)| self.password_in(text, it))
            .collect()
    }

    /// How much of the word is one of the options, with any `=`.
    fn option_length(self, word: &str) -> Option<usize> {
        self.options.iter().find_map(|option| match word.strip_prefix(option) {
            Some(rest) if rest.starts_with('=') => Some(option.len() + 1),
            Some(rest) => (rest.is_empty() || option.len() == 2).then_some(option.len()),
            // The last of a cluster, as in `curl -sSu`.
            None => (matches!(self.form, Form::After(_))
                && option.len() == 2
                && word.strip_prefix('-').is_some_and(|letters| {
                    letters.ends_with(&option[1..]) && letters.chars().all(char::is_alphabetic)
                }))
            .then_some(word.len()),
        })
    }

    fn password_in(self, text: &str, value: Range<usize>) -> Option<Range<usize>> {
        let mut value = unquoted(text, value);
        if let Form::After(separator) = self.form {
            let (user, _) = text[value.clone()].split_once(separator)?;
            // OpenSSL's ways to say where a password is kept.
            if ["env", "file", "fd"].contains(&user) {
                return None;
            }
            value = unquoted(text, value.start + user.len() + 1..value.end);
        }
        let password = &text[value.clone()];
        let is_ports = password.contains(':')
            && password.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
        let is_prose = ["flag", "option", "argument", "and", "with", "for"].contains(&password);
        (password.len() >= 3 && !is_ports && !is_prose && !is_placeholder(password))
            .then_some(value)
    }
}

fn unquoted(text: &str, word: Range<usize>) -> Range<usize> {
    let is_around = |quote: &&str| {
        text[word.clone()].strip_prefix(*quote).is_some_and(|rest| rest.ends_with(*quote))
    };
    let width = QUOTES.into_iter().find(is_around).map_or(0, str::len);
    word.start + width..word.end - width
}

/// The rest of a command, as a shell has it or as a list of strings, each word without its quotes.
fn words_after(text: &str, program_end: usize) -> Vec<Range<usize>> {
    let after_name = &text[program_end..];
    let after_name = after_name.strip_prefix(".exe").unwrap_or(after_name);
    let list = QUOTES.iter().find_map(|quote| after_name.strip_prefix(quote)?.strip_prefix(','));
    // The program's path may be in quotes.
    let closed = QUOTES.iter().find_map(|quote| after_name.strip_prefix(quote));
    let is_path = text[..program_end].trim_end_matches(is_in_name).ends_with(['/', '\\']);
    let after_name = closed.filter(|_| is_path).unwrap_or(after_name);
    if list.is_none() && !after_name.starts_with([' ', '\t']) {
        return Vec::new();
    }
    let (mut rest, mut words) = (list.unwrap_or(after_name), Vec::new());
    while words.len() < MAX_WORDS {
        rest =
            rest.trim_start_matches(|c| " \t".contains(c) || list.is_some() && ",\n".contains(c));
        if let Some(continued) = ["\\\n", "`\n", "^\n"].iter().find_map(|it| rest.strip_prefix(it))
        {
            rest = continued;
            continue;
        }
        if list.is_some() && rest.starts_with(is_in_name) {
            // A variable or a number fills a place, and is no password.
            words.push(0..0);
            rest = rest.trim_start_matches(|c| is_in_name(c) || c == '.');
            continue;
        }
        let length =
            if list.is_some() { quoted_length(rest).unwrap_or(0) } else { word_length(rest) };
        let (word, start) = (&rest[..length], text.len() - rest.len());
        if ["", "|", "||", "&&", "&", ";"].contains(&word) {
            break;
        }
        words.push(unquoted(text, start..start + word.trim_end_matches(';').len()));
        rest = &rest[length..];
        if word.ends_with(';') || list.is_none() && !rest.starts_with([' ', '\t', '\\']) {
            break;
        }
    }
    words
}

/// A quote opens only where a value can begin. Elsewhere it closes the string that holds the command.
fn word_length(rest: &str) -> usize {
    let mut at = 0;
    while let Some(c) = rest[at..].chars().next() {
        let here = &rest[at..];
        if QUOTES.iter().any(|quote| here.starts_with(quote)) {
            let opens =
                at == 0 || at == 2 && rest.starts_with('-') || rest[..at].ends_with(['=', ':']);
            let Some(length) = quoted_length(here).filter(|_| opens) else { break };
            at += length;
            if !rest[at..].starts_with(|c| is_in_name(c) || ":@$/".contains(c)) {
                break;
            }
        } else if c.is_whitespace()
            || c == '`'
            || here.starts_with("\\n")
            || here.starts_with("\\\n")
        {
            break;
        } else {
            at += c.len_utf8();
        }
    }
    at
}

/// The length of the string that `rest` starts with, if that closes on the same line.
fn quoted_length(rest: &str) -> Option<usize> {
    let quote = QUOTES.into_iter().find(|quote| rest.starts_with(quote))?;
    let inside = &rest[quote.len()..];
    let is_end = |&(at, c): &(usize, char)| {
        c == '\n' || inside[at..].starts_with(quote) && !inside[..at].ends_with('\\')
    };
    let (length, last) = inside.char_indices().find(is_end)?;
    (last != '\n').then_some(length + 2 * quote.len())
}
