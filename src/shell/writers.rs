//! The programs whose arguments say which files they will change.

use std::path::PathBuf;

use super::arguments::{self, Arguments};
use super::walk::Walker;
use super::{FolderChange, Word};
use crate::agents::{FileEdit, patch};
use crate::lines::Proposal;
use crate::sys::files::{self, TouchedPath};

/// Those that decide which files are written.
const LONG_OPTIONS: &str = "--append --expression --force --in-place --no-clobber \
    --no-target-directory --output --recursive --suffix --target-directory";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Copy,
    Move,
    Link,
}

impl Walker {
    /// Follows any other program. One that is not known here is opaque.
    pub fn follow_writer(&mut self, program: &str, words: &[Word], input: Option<&str>) {
        let words = &arguments::spell_out(words, LONG_OPTIONS);
        let parse = |valued| Arguments::parse(words, valued);
        match program {
            "rm" | "unlink" | "shred" | "trash" => {
                let arguments = parse("-n -s");
                self.remove(
                    &arguments.operands,
                    program == "trash" || arguments.has("-r -R --recursive"),
                );
            }
            "mv" => self.transfer(&parse("-t --target-directory -S --suffix"), Transfer::Move),
            "cp" | "install" => self.transfer(
                &parse("-t --target-directory -S --suffix -m --mode -o -g"),
                Transfer::Copy,
            ),
            "ln" => self.transfer(&parse("-t --target-directory -S --suffix"), Transfer::Link),
            "tee" | "sponge" if !parse("").has("-a --append") => {
                self.overwrite(&parse("").operands);
            }
            "uniq" => self.overwrite(parse("-f -s -w").operands.get(1..).unwrap_or_default()),
            "xxd" => self.overwrite(parse("-c -g -l -o -s").operands.get(1..).unwrap_or_default()),
            "tree" | "base64" => self.write_named_by_option(&parse("-o -L -I -P -w"), "-o"),
            "apply_patch" => self.apply_patch(words.first().map_or(input, Option::as_deref)),
            "tee" | "sponge" => self.write_as(&parse("").operands, &Proposal::Append(None)),
            "dos2unix" | "unix2dos" => self.write(&parse("").operands),
            "truncate" => self.overwrite(&parse("-s --size -r --reference").operands),
            "touch" => self.touch(&parse("-d --date -t -r --reference")),
            "mkdir" => {
                let folders = self.known_paths(&parse("-m --mode").operands);
                self.made_folders.extend(folders);
            }
            "chmod" => {
                // A mode like `-x` looks like an option.
                let words: Vec<Word> = words
                    .iter()
                    .filter(|word| !matches!(word.as_deref(), Some("-R" | "-v" | "-f" | "--")))
                    .cloned()
                    .collect();
                self.write(words.get(1..).unwrap_or_default());
            }
            "dd" => {
                let output = words.iter().filter_map(|word| {
                    word.as_deref()
                        .map_or(Some(None), |word| Some(Some(word.strip_prefix("of=")?.to_owned())))
                });
                self.write(&output.collect::<Vec<_>>());
            }
            "sed" | "gsed" => self.sed(&parse("-e --expression -f --file -l -i?")),
            "awk" | "gawk" => {
                let arguments = parse("-f --file -v -F -i --include -e");
                // Its program can redirect its output, and run commands.
                let may_write =
                    |source: &str| source.contains(['>', '|']) || source.contains("system");
                self.script.is_opaque |=
                    arguments.has("-f --file -e") || arguments.operand(0).is_none_or(may_write);
                self.write_if_in_place(
                    &arguments,
                    if arguments.value("-i --include") == Some("inplace") {
                        "-i --include"
                    } else {
                        ""
                    },
                    "-f --file -e",
                );
            }
            "yq" => self.write_if_in_place(&parse(""), "-i --inplace --in-place", ""),
            "perl" | "ruby" => {
                self.script.is_opaque = true;
                self.write_if_in_place(
                    &Arguments::parse_leading(words, "-e -E -I -r -i? -M? -m? -F?"),
                    "-i",
                    "-e -E",
                );
            }
            "sort" => self.write_named_by_option(&parse("-o --output -k -t -S -T"), "-o --output"),
            "curl" => {
                self.script.is_opaque |=
                    parse("-o -H -d -X -u -A -w -F -m").has("-O --remote-name");
                self.write_named_by_option(
                    &parse("-o --output -H -d -X -u -A -w -F -m"),
                    "-o --output",
                );
            }
            "wget" => {
                self.script.is_opaque |= !parse("-O").has("-O --output-document");
                self.write_named_by_option(&parse("-O --output-document"), "-O --output-document");
            }
            "patch" => {
                self.script.is_opaque = true;
                let arguments = parse("-p -i --input -d -o -r");
                if !arguments.has("--dry-run -d -o") {
                    self.write(arguments.operands.get(..1).unwrap_or_default());
                }
            }
            _ => {
                self.script.is_opaque = true;
                self.follow_launched(program, words, input);
            }
        }
    }

    pub fn write(&mut self, files: &[Word]) {
        self.write_as(files, &Proposal::Unknown);
    }

    pub fn write_as(&mut self, files: &[Word], proposal: &Proposal) {
        let files = self.known_paths(files).into_iter().filter(|file| !file.starts_with("/dev"));
        let edit = |file| FileEdit { path: TouchedPath::Write(file), proposal: proposal.clone() };
        self.script.edits.extend(files.map(edit));
    }

    /// As [`Self::write`], where nothing of the old content stays.
    pub fn overwrite(&mut self, files: &[Word]) {
        self.overwrite_with(files, None);
    }

    pub fn overwrite_with(&mut self, files: &[Word], content: Option<String>) {
        let files: Vec<Word> =
            files.iter().filter(|it| it.as_deref() != Some("-")).cloned().collect();
        let paths = self.known_paths(&files);
        self.script.overwritten.extend(paths);
        self.write_as(&files, &content.map(Proposal::Write).unwrap_or_default());
    }

    pub fn remove(&mut self, entries: &[Word], is_recursive: bool) {
        for entry in self.known_paths(entries) {
            if !files::is_folder(&entry) {
                self.script.removed.push(entry.clone());
                self.script.edits.push(TouchedPath::Unlink(entry).into());
            } else if is_recursive {
                self.script.trees.push(FolderChange {
                    folder: entry,
                    is_removed: true,
                    copied_to: None,
                });
            }
        }
    }

    pub fn transfer(&mut self, arguments: &Arguments, transfer: Transfer) {
        let named_folder = arguments
            .has("-t --target-directory")
            .then(|| arguments.value("-t --target-directory").map(str::to_owned));
        let (destination, sources) = match (&named_folder, arguments.operands.split_last()) {
            (Some(folder), _) => (folder, &arguments.operands[..]),
            (None, Some((last, sources))) if !sources.is_empty() => (last, sources),
            _ => return,
        };
        let destination = self.known_paths(std::slice::from_ref(destination)).pop();
        let goes_inside = destination.as_ref().is_some_and(|path| {
            let is_folder = path.is_dir()
                || self.made_folders.contains(path)
                || path.as_os_str().as_encoded_bytes().ends_with(b"/");
            (is_folder || sources.len() > 1) && !arguments.has("-T --no-target-directory")
        });
        for source in sources {
            // `cp -r from/. to` copies what is in the folder, and not the folder.
            let is_contents =
                source.as_deref().is_some_and(|source| source == "." || source.ends_with("/."));
            let source = self.known_paths(std::slice::from_ref(source)).pop();
            let target = match (&destination, &source) {
                (Some(folder), source) if goes_inside && !is_contents => {
                    source.as_ref().and_then(|source| Some(folder.join(source.file_name()?)))
                }
                (destination, _) => destination.clone(),
            };
            let is_kept = transfer != Transfer::Link && arguments.has("-n --no-clobber")
                || transfer == Transfer::Link && !arguments.has("-f --force");
            if !(is_kept && target.as_ref().is_some_and(|target| target.exists())) {
                self.transfer_one(source, target, transfer);
            }
        }
    }

    fn transfer_one(
        &mut self,
        source: Option<PathBuf>,
        target: Option<PathBuf>,
        transfer: Transfer,
    ) {
        let is_removed = transfer == Transfer::Move;
        match source {
            Some(folder) if transfer != Transfer::Link && files::is_folder(&folder) => {
                // The files of a folder that is outside the repository, or ignored, are not listed.
                self.script.is_opaque = true;
                self.script.trees.push(FolderChange { folder, is_removed, copied_to: target });
            }
            source => {
                self.script.overwritten.extend(target.clone());
                let written = target.map(|target| match transfer {
                    Transfer::Copy => FileEdit::write(
                        target,
                        source.as_ref().and_then(|it| self.text_of(it)).as_deref(),
                    ),
                    Transfer::Move | Transfer::Link => TouchedPath::Unlink(target).into(),
                });
                let removed =
                    source.filter(|_| is_removed).map(|it| TouchedPath::Unlink(it).into());
                self.script.edits.extend(removed.into_iter().chain(written));
            }
        }
    }

    /// A program like `sed`, whose first operand is its script unless an option gives that.
    fn write_if_in_place(
        &mut self,
        arguments: &Arguments,
        in_place_options: &str,
        script_options: &str,
    ) {
        if arguments.has(in_place_options) {
            // BSD sed's `-i ''` leaves an empty operand.
            let operands = arguments.operands.iter().filter(|word| word.as_deref() != Some(""));
            self.write(
                &operands
                    .skip(usize::from(!arguments.has(script_options)))
                    .cloned()
                    .collect::<Vec<_>>(),
            );
        }
    }

    fn sed(&mut self, arguments: &Arguments) {
        let given: Vec<_> = arguments.values("-e --expression").collect();
        let scripts = if given.is_empty() { vec![arguments.operand(0)] } else { given };
        self.script.is_opaque |= arguments.has("-f --file") || scripts.contains(&None);
        for line in scripts.into_iter().flatten().flat_map(str::lines) {
            // `w FILE` writes one and `e` runs a command, after an address or as a flag of `s`.
            let follows_address = |at: usize| {
                line[..at]
                    .trim_end()
                    .chars()
                    .last()
                    .is_none_or(|c| c.is_ascii_digit() || ";{}/$!|".contains(c))
                    || line[..at].trim_end_matches(['g', 'p', 'I']).ends_with('/')
            };
            let stands_alone =
                |at: usize| line[at + 1..].chars().next().is_none_or(|c| c == ' ' || c == ';');
            for (at, letter) in
                line.match_indices(['w', 'W', 'e']).filter(|(at, _)| follows_address(*at))
            {
                self.script.is_opaque |=
                    stands_alone(at) || letter != "e" && !line[at..].contains('/');
                if letter != "e" && stands_alone(at) && !line[at..].ends_with(['/', 'g']) {
                    self.overwrite(&[Some(line[at + 1..].trim().to_owned())]);
                }
            }
        }
        self.write_if_in_place(arguments, "-i --in-place", "-e --expression -f --file");
    }

    /// With another command beside it, Codex runs this as a program and reports no edit.
    fn apply_patch(&mut self, text: Option<&str>) {
        let edits = patch::edits(text.unwrap_or_default());
        self.script.is_opaque |= edits.is_empty() || self.scope.cwd.is_none();
        let Some(cwd) = &self.scope.cwd else { return };
        for mut edit in edits {
            let (TouchedPath::Write(path) | TouchedPath::Unlink(path)) = &mut edit.path;
            *path = cwd.join(&path);
            self.script.edits.push(edit);
        }
    }

    /// Touching a file that exists changes nothing in it.
    fn touch(&mut self, arguments: &Arguments) {
        let new = self.known_paths(&arguments.operands).into_iter().filter(|file| !file.exists());
        self.script.edits.extend(new.map(|file| FileEdit::write(file, None)));
    }

    pub fn write_named_by_option(&mut self, arguments: &Arguments, names: &str) {
        let files = arguments.values(names).filter(|file| *file != Some("-"));
        self.overwrite(&files.map(|file| file.map(str::to_owned)).collect::<Vec<_>>());
    }

    /// The paths that are known. Any other makes the command opaque.
    fn known_paths(&mut self, words: &[Word]) -> Vec<PathBuf> {
        let paths: Vec<PathBuf> = words
            .iter()
            .flatten()
            .filter(|word| !word.is_empty())
            .filter_map(|word| self.scope.path(word))
            .collect();
        self.script.is_opaque |= paths.len() < words.len();
        paths
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::shell::testing::check;

    #[test]
    fn a_folder_is_removed_only_by_a_recursive_command() {
        check(&[
            ("rm -f a.rs -- -b", "remove a.rs; remove -b"),
            ("rm src", ""),
            ("rm -rf src a.rs", "remove a.rs; remove src/"),
            ("trash src", "remove src/"),
        ]);
    }

    #[test]
    fn a_copy_writes_its_target_and_a_move_or_a_link_replaces_it() {
        check(&[
            ("cp a.rs b.rs", "write b.rs"),
            ("mv a.rs b.rs", "unlink a.rs; unlink b.rs"),
            ("install -m 755 a.rs b.rs", "write b.rs"),
            ("ln -s a.rs new", "unlink new"),
            ("ln -s a.rs b.rs", ""),
            ("ln -sf a.rs b.rs", "unlink b.rs"),
            ("cp -n a.rs b.rs", ""),
            ("cp -n a.rs new", "write new"),
            ("mv $UNSET b.rs", "unlink b.rs; opaque"),
        ]);
    }

    #[test]
    fn a_file_goes_inside_a_destination_that_is_a_folder() {
        check(&[
            ("cp a.rs src", "write src/a.rs"),
            ("cp a.rs new/", "write new/a.rs"),
            ("cp a.rs b.rs new", "write new/a.rs; write new/b.rs"),
            ("cp -t src a.rs", "write src/a.rs"),
            ("mkdir new && cp a.rs new", "write new/a.rs"),
            ("mv src lib", "move src/ to lib; opaque"),
            ("mkdir new && cp -r src new", "copy src/ to new/src; opaque"),
            ("mkdir new && cp -r src/. new", "copy src/ to new; opaque"),
            ("mkdir new && cp -rT src new", "copy src/ to new; opaque"),
        ]);
    }

    #[test]
    fn a_filter_writes_only_in_place_and_never_its_script() {
        check(&[
            ("sed s/a/b/ a.rs", ""),
            ("sed -i s/a/b/ a.rs b.rs", "write a.rs; write b.rs"),
            ("sed -i.bak -e s/a/b/ a.rs", "write a.rs"),
            ("sed -i '' s/a/b/ a.rs", "write a.rs"),
            ("sed -e -i a.rs", ""),
            ("awk -i inplace 1 a.rs", "write a.rs"),
            ("awk -i library 1 a.rs", ""),
            ("yq -i .a=1 a.rs", "write a.rs"),
            ("perl -pi -e s/a/b/ a.rs", "write a.rs; opaque"),
        ]);
    }

    #[test]
    fn other_writers_name_their_files_in_their_own_ways() {
        check(&[
            ("tee -a a.rs b.rs", "write a.rs; write b.rs"),
            ("truncate -s 0 a.rs", "write a.rs"),
            ("touch a.rs new", "write new"),
            ("chmod -R -x a.rs", "write a.rs"),
            ("dd if=a.rs of=b.rs", "write b.rs"),
            ("sort -k 2 -o b.rs a.rs", "write b.rs"),
            ("curl -o a.rs URL; wget -O - URL", "write a.rs"),
            ("patch -p 1 a.rs fix.diff", "write a.rs; opaque"),
            ("patch --dry-run a.rs fix.diff", "opaque"),
        ]);
    }

    #[test]
    fn a_reader_that_is_told_to_write_is_a_writer() {
        check(&[
            ("uniq -f 1 a.rs b.rs", "write b.rs"),
            ("uniq -c a.rs; tree -L 2; xxd a.rs -", ""),
            ("sed -n 'w b.rs' a.rs", "write b.rs; opaque"),
            ("sed -e 's/x/y/gw b.rs' a.rs", "write b.rs; opaque"),
            ("sed -n '1,9wb.rs' a.rs", "opaque"),
            ("sed 's/x/date/e' a.rs", "opaque"),
            ("sed -n '/fn new/,/where/p' a.rs", ""),
            ("sed --in-pl s/x/y/ a.rs", "write a.rs"),
            ("awk '{print > \"b.rs\"}' a.rs", "opaque"),
            ("git diff --output=b.rs", "write b.rs"),
            ("git archive -o b.rs HEAD", "write b.rs"),
            (
                "apply_patch <<END\n*** Begin Patch\n*** Update File: a.rs\n*** End Patch\nEND\nls",
                "write a.rs",
            ),
        ]);
    }
}
