//! `huddle add`: puts files, or piped input, on the screen.

use std::collections::BTreeSet;
use std::io::{BufRead as _, IsTerminal as _};
use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use serde::Serialize;

use super::json::ItemJson;
use super::terminal::{CAUTION, Terminal, paint, short_path};
use crate::claims::Pattern;
use crate::context::{Intake, IntakeReader};
use crate::error::{Error, Result};
use crate::ids::ItemId;
use crate::room::Room;
use crate::room::sharing::AddedItem;
use crate::sys::files;
use crate::text;

const MAX_SHOWN_SECRETS: usize = 20;

/// Put logs, screenshots or PDFs on the shared screen, for every session to read
#[derive(clap::Args)]
pub struct AddArgs {
    /// A file, a folder, a glob, or `-` for standard input
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// What to call it [default: its name and its first error]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Keep only the last N lines
    #[arg(long, value_name = "N")]
    tail: Option<std::num::NonZeroUsize>,
    /// The encoding of text with no byte-order mark, such as `shift_jis` or `windows-1251`
    #[arg(long, value_name = "LABEL", default_value = "utf-8", value_parser = encoding)]
    encoding: &'static Encoding,
    /// Leave secrets in
    #[arg(long)]
    no_redact: bool,
    /// Redact secrets without asking
    #[arg(short, long)]
    yes: bool,
}

enum Source {
    Input,
    Named(PathBuf),
    /// Found in a folder or by a glob. One that cannot be added is skipped.
    Found(PathBuf),
}

impl AddArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let (intakes, skipped) = self.read(&room, terminal)?;
        let keeps_secrets = self.no_redact || !self.yes && !agrees_to_redact(&intakes, terminal)?;
        let warnings = warnings(&intakes, &skipped);
        let items: Vec<_> = intakes
            .into_iter()
            .map(|intake| intake.into_item(self.title.as_deref(), keeps_secrets))
            .collect();
        let added = super::caller(&room)?.sharing().add_to_screen(&items)?;

        let items = added.iter().map(|added| AddedItemJson {
            item: (&added.item).into(),
            redacted: added.redacted,
            new: added.is_new,
        });
        let json = AddJson { items: items.collect(), skipped: &skipped };
        terminal.report(&json, added.iter().map(describe));
        terminal.warn(&warnings);
        Ok(())
    }

    /// Adds these files and any piped input, with secrets redacted, for `join` and `race`.
    pub(super) fn add_for_run(
        files: &[PathBuf],
        room: &Room,
        terminal: &Terminal,
    ) -> Result<Vec<ItemId>> {
        let mut items = Vec::new();
        let is_piped = has_piped_input(terminal)?;
        let mut sources = files.to_vec();
        sources.retain(|source| source != Path::new("-"));
        sources.extend(is_piped.then(|| "-".into()));
        if !sources.is_empty() {
            let add = Self {
                sources,
                title: None,
                tail: None,
                encoding: UTF_8,
                no_redact: false,
                yes: true,
            };
            let (intakes, skipped) = add.read(room, terminal)?;
            terminal.warn(&warnings(&intakes, &skipped));
            items.extend(intakes.into_iter().map(|intake| intake.into_item(None, false)));
        }
        let added = room.person()?.sharing().add_to_screen(&items)?;
        terminal.tell(added.iter().map(describe));
        Ok(added.iter().map(|added| added.item.id).collect())
    }

    /// Reads every source. Also returns the reason for each file that was skipped.
    fn read(&self, room: &Room, terminal: &Terminal) -> Result<(Vec<Intake>, Vec<String>)> {
        let limits = &room.settings.limits;
        let mut sources = Vec::new();
        for named in &self.sources {
            sources.extend(expand(named, room)?);
            limits.paths_per_call.check(
                sources.len(),
                "this add",
                "name a smaller folder or a glob",
            )?;
        }
        let reader =
            IntakeReader { limits, tail: self.tail.map(Into::into), encoding: self.encoding };
        let (mut intakes, mut skipped, mut bytes) = (Vec::new(), Vec::new(), 0);
        let progress = terminal.progress(sources.len());
        for source in &sources {
            let read = match source {
                // A progress line would garble what the person is pasting.
                Source::Input if std::io::stdin().is_terminal() => progress.suspend(|| {
                    terminal.hint("paste the text, then press Ctrl-D on a line of its own");
                    reader.stream(std::io::stdin().lock())
                }),
                Source::Input => {
                    progress.set_message("reading the pipe");
                    reader.stream(std::io::stdin().lock())
                }
                Source::Named(path) | Source::Found(path) => {
                    progress.set_message(short_path(path));
                    reader.file(path, &short_path(path))
                }
            };
            match (read, source) {
                (Err(error), Source::Found(_)) => skipped.push(error.message),
                (read, _) => intakes.push(read.inspect(|intake| bytes += intake.size())?),
            }
            limits.screen_total.check(bytes, "this add", "add less")?;
            progress.inc(1);
        }
        if intakes.is_empty() {
            return Err(skipped
                .into_iter()
                .fold(Error::new("there is nothing to add"), Error::detail)
                .hint("name a log, an image or a PDF"));
        }
        Ok((intakes, skipped))
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or(
        "give a label that browsers know, such as `shift_jis`, `gbk`, `euc-kr`, `windows-1251`, \
         `latin1` or `utf-16le`",
    )
}

fn warnings(intakes: &[Intake], skipped: &[String]) -> Vec<Error> {
    let caveats: BTreeSet<String> = intakes.iter().filter_map(|it| it.caveat.clone()).collect();
    let skipped = skipped.iter().map(|reason| format!("skipped: {reason}"));
    skipped.chain(caveats).map(Error::new).collect()
}

fn has_piped_input(terminal: &Terminal) -> Result<bool> {
    let mut input = std::io::stdin().lock();
    let (read_done, wait) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if wait.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
                terminal.warn(&[Error::new("still waiting for piped input")
                    .hint("if there is none, add `</dev/null`")]);
            }
        });
        let _until_read = read_done;
        Ok(!input.is_terminal() && !input.fill_buf()?.is_empty())
    })
}

fn expand(named: &Path, room: &Room) -> Result<Vec<Source>> {
    let word = named.to_string_lossy();
    if word == "-" {
        return Ok(vec![Source::Input]);
    }
    let max = room.settings.limits.paths_per_call.value().saturating_add(1);
    let (base, glob) = Pattern::split_at_glob(&word, &super::cwd()?);
    let found: Vec<PathBuf> = if !glob.is_empty() {
        let (matcher, depth) = (
            Pattern::compile_word(&word, &glob)?.compile_matcher(),
            (!glob.contains("**")).then(|| glob.split('/').count()),
        );
        // As in a shell, a glob finds ignored files too: logs usually are.
        files::walk_all(&base, depth)
            .filter(|file| file.strip_prefix(&base).is_ok_and(|rest| matcher.is_match(rest)))
            .take(max)
            .collect()
    } else if named.is_dir() {
        files::walk(named).take(max).collect()
    } else {
        return Ok(vec![Source::Named(named.to_owned())]);
    };
    if found.is_empty() {
        return Err(Error::new(format!("`{word}` has no files to add")).hint(
            "check the path; for a folder's git-ignored files, give a glob such as 'logs/*'",
        ));
    }
    Ok(found.into_iter().map(Source::Found).collect())
}

/// Shows the secrets, masked, to a person who is there to ask. Otherwise the answer is yes.
fn agrees_to_redact(intakes: &[Intake], terminal: &Terminal) -> Result<bool> {
    let found = || {
        intakes
            .iter()
            .flat_map(|intake| intake.secrets.iter().map(move |finding| (intake, finding)))
    };
    let count = found().count();
    if count == 0 {
        return Ok(true);
    }
    let listed = found().take(MAX_SHOWN_SECRETS).map(|(intake, finding)| {
        let line = text::line_at(&intake.text, finding.range.start);
        format!("  {}:{line}  {}  {}", intake.name(), finding.kind, finding.masked(&intake.text))
    });
    let heading =
        paint(CAUTION, format!("Found what looks like {}:", text::count(count, "secret")));
    terminal.ask_with_default_yes(
        &[heading].into_iter().chain(listed).collect::<Vec<_>>().join("\n"),
        "Redact before sharing?",
    )
}

fn describe(added: &AddedItem) -> String {
    format!("{} {added}", if added.is_new { "Added" } else { "Already on the screen:" })
}

#[derive(Serialize)]
struct AddJson<'a> {
    items: Vec<AddedItemJson<'a>>,
    skipped: &'a [String],
}

#[derive(Serialize)]
struct AddedItemJson<'a> {
    #[serde(flatten)]
    item: ItemJson<'a>,
    redacted: usize,
    new: bool,
}
