//! Makes a commit's message, or a pull request's title, of what a session said of its work.

use crate::text;

const SUBJECT_WIDTH: usize = 72;
/// A subject that has been cut does not end in one of these.
const LINKING_WORDS: [&str; 14] =
    ["a", "an", "and", "as", "at", "by", "for", "in", "of", "on", "so", "the", "to", "with"];

const CONVENTIONAL_TYPES: [&str; 11] =
    ["build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "revert", "style", "test"];

pub struct CommitMessage {
    pub subject: String,
    /// All of the text, if the subject is only a part of its first line.
    pub body: String,
}

impl CommitMessage {
    pub fn of(words: &str) -> Self {
        let words = text::plain(words);
        let words = words.trim();
        let (line, rest) = words.split_once('\n').unwrap_or((words, ""));
        let line = line.trim_end();
        let Some((limit, _)) = line.char_indices().nth(SUBJECT_WIDTH) else {
            return Self { subject: line.to_owned(), body: rest.trim().to_owned() };
        };
        let fits = &line[..limit];
        // A shorter one may only be an abbreviation, such as "e.g.".
        let sentence =
            fits.match_indices(". ").find(|(end, _)| *end > 15).map(|(end, _)| &fits[..end]);
        let whole_words = fits.rsplit_once(' ').map(|(start, _)| without_loose_end(start));
        let subject = sentence.or(whole_words).unwrap_or(fits);
        Self { subject: subject.to_owned(), body: words.to_owned() }
    }

    /// For a worker's work on a task. The subject is the agent's own where its `summary` has one:
    /// a line `Commit: SUBJECT`, or one in the form of Conventional Commits.
    pub fn of_work(task: &str, summary: &str) -> Self {
        let own = summary.lines().rev().find_map(|line| {
            let line = line.trim_matches(|c: char| c.is_whitespace() || "*`>-".contains(c));
            let (label, rest) = line.split_once(':')?;
            let labels = ["commit", "commit message", "commit subject"];
            if labels.contains(&&*label.trim_end_matches('*').to_lowercase()) {
                return Some(rest.trim_matches([' ', '*', '`'])).filter(|it| !it.is_empty());
            }
            let kind = label.split(['(', '!']).next()?;
            (CONVENTIONAL_TYPES.contains(&kind) && rest.starts_with(' ')).then_some(line)
        });
        let fits = |words: &&str| !words.is_empty() && words.chars().count() <= SUBJECT_WIDTH;
        let first_lines = [task, summary].map(|it| it.trim().lines().next().unwrap_or_default());
        let subject = Self::of(own.or(first_lines.into_iter().find(fits)).unwrap_or(task)).subject;
        Self { subject, body: String::new() }
    }

    /// Adds a paragraph.
    pub fn and(self, paragraph: &str) -> Self {
        Self { body: format!("{}\n\n{paragraph}", self.body).trim().to_owned(), ..self }
    }

    pub fn whole(&self) -> String {
        format!("{}\n\n{}", self.subject, self.body).trim_end().to_owned() + "\n"
    }
}

fn without_loose_end(mut words: &str) -> &str {
    while let Some((start, last)) = words.rsplit_once(' ')
        && LINKING_WORDS.contains(&last)
    {
        words = start;
    }
    words.trim_end_matches([' ', ',', ';', ':'])
}

#[cfg(test)]
#[test]
fn a_long_subject_ends_with_a_sentence_or_a_word_and_the_body_has_all() {
    let long =
        "Round the VAT on each line of an invoice, and store the result with the invoice itself";
    let cases = [
        ("Add tax\n\nIt was missing.", "Add tax", Some("It was missing.")),
        (long, "Round the VAT on each line of an invoice, and store the result", None),
        (&format!("Add a tax route to the API. {long}"), "Add a tax route to the API", None),
        (&"税".repeat(80), &"税".repeat(72), None),
    ];
    for (words, subject, body) in cases {
        let message = CommitMessage::of(words);
        assert_eq!((&*message.subject, &*message.body), (subject, body.unwrap_or(words)));
    }
}

#[cfg(test)]
#[test]
fn a_workers_own_subject_comes_before_the_tasks_words() {
    let long =
        "Round the VAT on each line of an invoice, and store the result with the invoice itself";
    for (task, summary, subject) in [
        (
            "Add tax",
            "Done.\n\n**Commit:** `feat(tax): round per line`",
            "feat(tax): round per line",
        ),
        ("Add tax", "fix!: round per line\nNote: it was off", "fix!: round per line"),
        ("Add tax", "Done.\nCommit:", "Add tax"),
        (long, "Round VAT per line\nIt is stored too.", "Round VAT per line"),
        (long, "", "Round the VAT on each line of an invoice, and store the result"),
    ] {
        assert_eq!(CommitMessage::of_work(task, summary).subject, subject);
    }
}
