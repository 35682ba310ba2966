//! Tells a command from a goal. What may be a mistyped command is never taken for a clear goal.

use std::path::{Path, PathBuf};

use super::dragged;
use crate::cli::{command_line, misuse};
use crate::crew::Intent;
use crate::error::Error;
use crate::settings::Relay;

/// The prompt's own commands, beside Huddle's.
pub(super) const OWN_COMMANDS: [&str; 9] =
    ["approvals", "cd", "clear", "exit", "help", "queue", "quit", "resume", "stop"];
/// Their arguments are the person's own words.
const TAKE_A_SENTENCE: [&str; 6] = ["note", "memory", "discuss", "contract", "ctx", "board"];
const SPEND: [&str; 3] = ["join", "race", "run"];
const NEAR_MISS: f32 = 0.75;

pub(super) enum TypedLine {
    Nothing,
    Exit,
    Stop,
    Help,
    Clear,
    Cd(Option<PathBuf>),
    Shell(String),
    /// The arguments of a `huddle`.
    Command(Vec<String>),
    Approvals(Option<String>),
    Relay(Relay),
    Queue {
        clears: bool,
    },
    Files(Vec<PathBuf>),
    Said(Intent, String),
    Mistake(Error),
}

impl TypedLine {
    pub fn read(line: &str) -> Self {
        let line = line.trim();
        if let Some(script) = line.strip_prefix('!') {
            return Self::Shell(script.to_owned());
        } else if let Some(note) = line.strip_prefix('@') {
            return Self::note(note);
        } else if let Some(files) = dragged::files(line) {
            return Self::Files(files);
        }
        let words = split(line);
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => Self::Nothing,
            ["exit" | "quit"] => Self::Exit,
            ["stop" | "cancel"]
            | ["stop" | "cancel", "it" | "that"]
            | ["stop" | "cancel", "the", "run"] => Self::Stop,
            ["help" | "?"] => Self::Help,
            // As other agents' prompts have their commands.
            [word] if word.strip_prefix('/').is_some_and(|it| OWN_COMMANDS.contains(&it)) => {
                Self::read(&word[1..])
            }
            ["clear"] => Self::Clear,
            ["cd"] => Self::Cd(None),
            ["cd", folder] => Self::Cd(Some(folder.into())),
            ["cd", ..] => Self::Cd(Some(dragged::with_home(line["cd".len()..].trim()))),
            ["approvals"] => Self::Approvals(None),
            ["approvals", level] => Self::Approvals(Some(level.to_owned())),
            ["queue"] => Self::Queue { clears: false },
            ["queue", "clear"] => Self::Queue { clears: true },
            ["relay", url] if !url.starts_with('-') => Relay::try_from(url.to_owned())
                .map_or_else(|why| Self::Mistake(Error::misuse(why)), Self::Relay),
            ["huddle"] => Self::Command(vec!["status".to_owned()]),
            ["huddle", ..] => Self::Command(words[1..].to_vec()),
            _ => Self::command_or_words(line, words),
        }
    }

    fn note(rest: &str) -> Self {
        let Some((to, text)) =
            rest.split_once(char::is_whitespace).filter(|(to, _)| !to.is_empty())
        else {
            return Self::Mistake(
                Error::misuse("a note needs a session and a text").hint("write `@claude-1 TEXT`"),
            );
        };
        let to = to.trim_end_matches([':', ',']);
        let to = (to != "all").then(|| format!("--to={to}"));
        Self::Command(
            ["note".to_owned()]
                .into_iter()
                .chain(to)
                .chain(["--".to_owned(), text.trim().to_owned()])
                .collect(),
        )
    }

    fn command_or_words(line: &str, words: Vec<String>) -> Self {
        let (huddle, first, intent) = (command_line(), words[0].as_str(), Intent::of(line));
        let names: Vec<&str> =
            huddle.get_subcommands().map(clap::Command::get_name).chain(OWN_COMMANDS).collect();
        let is_command =
            first.starts_with('-') || first == "help" || huddle.find_subcommand(first).is_some();
        let is_like_one = misuse::is_foreign_word(first)
            || !similar::get_close_matches(first.to_lowercase().as_str(), &names, 1, NEAR_MISS)
                .is_empty();
        let bare: Vec<&str> = words.iter().map(String::as_str).collect();
        let is_sentence = Intent::is_a_sentence(&bare);
        let is_path = |word: &String| {
            word.contains(['/', '.', '*']) || word.starts_with('-') || Path::new(word).exists()
        };
        let said = |intent| Self::Said(intent, line.to_owned());

        if is_command && (TAKE_A_SENTENCE.contains(&first) || words.len() == 1) {
            Self::Command(words)
        } else if matches!(intent, Intent::Resume)
            || intent == Intent::Question && (!is_command || is_sentence)
        {
            said(intent)
        } else if Intent::is_an_order(&bare) && !is_path(&words[1]) {
            said(Intent::Goal)
        } else if is_command {
            let lacks_its_object =
                first == "add" && words.len() > 2 && !words[1..].iter().any(is_path);
            let would_spend = SPEND.contains(&first)
                && words.len() == 2
                && words[1].chars().all(char::is_alphabetic);
            if is_sentence || lacks_its_object || would_spend {
                said(Intent::PerhapsGoal)
            } else {
                Self::Command(words)
            }
        } else if words.len() < 3 && first != "yes" && which::which(first).is_ok() {
            let hint = format!("`!{line}` runs it in your shell");
            Self::Mistake(
                Error::misuse(format!("`{first}` is not one of Huddle's commands")).hint(hint),
            )
        } else if is_like_one && words.len() < 3 {
            // It says what was probably meant.
            Self::Command(words)
        } else if is_like_one {
            said(Intent::PerhapsGoal)
        } else {
            said(intent)
        }
    }
}

pub(super) fn yes_or_no(line: &str) -> Option<bool> {
    match line.trim().to_lowercase().as_str() {
        "y" | "yes" | "yes please" => Some(true),
        "n" | "no" | "no thanks" => Some(false),
        _ => None,
    }
}

/// As a shell would, but that `#` begins no comment, and that an apostrophe may be just that.
fn split(line: &str) -> Vec<String> {
    let is_apostrophe = |(before, after): (&str, &str)| {
        before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
    };
    let has_apostrophe = line.split_once('\'').is_some_and(is_apostrophe) && !line.contains('"');
    let quoted = shlex::split(&line.replace('#', "\0")).filter(|_| !has_apostrophe);
    let words = quoted.unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect());
    words
        .iter()
        .map(|word| dragged::with_home(&word.replace('\0', "#")).to_string_lossy().into_owned())
        .collect()
}

#[cfg(all(test, unix))]
#[test]
fn only_a_clear_goal_or_question_can_spend_unasked() {
    let cases = [
        ("peers --json", "peers|--json"),
        ("huddle add a tax", "add|a|tax"),
        ("add err.log b.log", "add|err.log|b.log"),
        ("note don't touch #12, it's mine", "note|don't|touch|#12,|it's|mine"),
        ("commit claude-1 -m 'Fix the tax'", "commit|claude-1|-m|Fix the tax"),
        ("@codex-1: --force isn't ok", "note|--to=codex-1|--|--force isn't ok"),
        ("@all lunch", "note|--|lunch"),
        ("stauts", "stauts"),
        ("lnad codex-a", "lnad|codex-a"),
        ("git status", "mistake"),
        ("@codex-1", "mistake"),
        ("relay nonsense", "mistake"),
        ("banana", "Stray"),
        ("comit claude-1 -m done", "PerhapsGoal"),
        ("ntoe the build is red", "PerhapsGoal"),
        ("git commit -m 'fix the tax'", "PerhapsGoal"),
        ("undo the last change", "PerhapsGoal"),
        ("add a.log and b.log", "PerhapsGoal"),
        ("add dark mode", "PerhapsGoal"),
        ("run tests", "PerhapsGoal"),
        ("add a --verbose flag", "Goal"),
        ("Add refunds to the shop", "Goal"),
        ("make the tests pass", "Goal"),
        ("clear the cache on logout", "Goal"),
        ("fix login bug", "Goal"),
        ("where are we with this?", "Question"),
        ("which tests fail?", "Question"),
        ("resume", "Resume"),
        ("show me the diff", "Question"),
        ("list all the files", "PerhapsGoal"),
        ("stop the run", "other"),
    ];
    for (line, expected) in cases {
        let read = match TypedLine::read(line) {
            TypedLine::Command(words) => words.join("|"),
            TypedLine::Said(intent, said) if said == line => format!("{intent:?}"),
            TypedLine::Mistake(_) => "mistake".to_owned(),
            _ => "other".to_owned(),
        };
        assert_eq!(read, expected, "{line}");
    }
}
