//! A checkout's own replica of another's installed dependencies, made without copying their bulk.
//!
//! One link to the whole folder would not do. An install would empty the original through it, and a
//! workspace's packages and an editable install would lead back to the other checkout's code. So every
//! folder of a replica is real, and each file is one of these:
//!
//! - a copy, with the other checkout's path replaced, if it may name that path or be rewritten in place
//! - a copy-on-write clone, where the file system has them
//! - a hard link, or across file systems a symbolic one. Package managers replace a package's files
//!   and never write into them, since their own stores are linked in the same way

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use regex::bytes::{Captures, Regex};

use crate::error::{Error, Result};
use crate::git::{Checkout, Location};
use crate::sys::digest::Digest;
use crate::sys::files;

/// What tools write beside the packages as they run. It belongs to one checkout's code.
const TOOL_CACHES: &[&str] = &[".cache", ".vite", ".vite-temp", ".vitest", ".tmp"];
/// Folders whose files are written at install time, and are no package's.
const GENERATED: &[&str] = &[".bin", ".prisma", "site-packages", "composer"];
/// A larger file among those is a program or a library.
const MAX_GENERATED_BYTES: u64 = 1 << 20;
/// Older kernels cut a script's first line here.
const MAX_SHEBANG_BYTES: usize = 127;
/// These keep a replica out of git on any branch, and tell `detach` that it is nobody's work.
const MARKERS: [(&str, &str); 2] =
    [(".gitignore", "*\n"), ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")];

/// Makes replicas in one checkout.
pub struct Replicator<'a> {
    checkout: &'a Checkout,
    /// `None` until the first file has been tried.
    can_clone: Option<bool>,
}

/// The folder that is being replicated.
struct Original<'a> {
    folder: PathBuf,
    root: &'a Path,
    /// Matches `root` as a whole path, with the byte on either side.
    mention: Regex,
}

impl<'a> Replicator<'a> {
    pub fn new(checkout: &'a Checkout) -> Self {
        Self { checkout, can_clone: None }
    }

    /// Whether the files have been cloned, and not linked.
    pub fn has_cloned(&self) -> bool {
        self.can_clone == Some(true)
    }

    /// `place` must be free. The replica appears there whole or not at all.
    pub fn replicate(&mut self, folder: &Location, place: &Path) -> Result<()> {
        let root = &folder.checkout.root;
        let pattern = regex::escape(&root.to_string_lossy());
        let mention = Regex::new(&format!(r"(^|(?-u:[^\w.-])){pattern}((?-u:[^\w.-])|$)"))
            .map_err(|error| Error::new(error.to_string()))?;
        let original = Original { folder: files::resolve(&folder.absolute()), root, mention };
        let draft = place.with_file_name(format!(".huddle-draft-{}", folder.path.file_name()));
        files::if_present(fs_err::remove_dir_all(&draft))?;
        fs_err::create_dir(&draft)?;
        let made = (MARKERS.iter())
            .try_for_each(|(name, content)| fs_err::write(draft.join(name), content))
            .and_then(|()| self.fill(&original, &draft))
            .and_then(|()| fs_err::rename(&draft, place));
        made.map_err(|error| {
            drop(std::fs::remove_dir_all(&draft));
            Error::new(format!("cannot bring `{}` into the worktree: {error}", folder.path))
                .hint("fix that, or have `setup` install the dependencies")
        })
    }

    fn fill(&mut self, original: &Original<'_>, replica: &Path) -> std::io::Result<()> {
        for entry in walk(&original.folder) {
            let entry = entry.map_err(std::io::Error::other)?;
            let (from, Some(kind)) = (entry.path(), entry.file_type()) else { continue };
            let inside = from.strip_prefix(&original.folder).unwrap_or(from);
            let to = replica.join(inside);
            if MARKERS.iter().any(|(name, _)| inside == Path::new(name)) {
                continue;
            }
            if kind.is_dir() {
                fs_err::create_dir(to)?;
            } else if kind.is_symlink() {
                symlink(&self.target_for(from, original)?, &to, from.is_dir())?;
            } else if kind.is_file() && is_generated(inside, from) {
                fs_err::write(&to, self.relocate(&fs_err::read(from)?, inside, original))?;
                fs_err::set_permissions(&to, fs_err::metadata(from)?.permissions())?;
            } else if kind.is_file() {
                self.share(from, &to)?;
            }
        }
        Ok(())
    }

    fn share(&mut self, from: &Path, to: &Path) -> std::io::Result<()> {
        let is_cloned = self.can_clone != Some(false) && reflink_copy::reflink(from, to).is_ok();
        self.can_clone.get_or_insert(is_cloned);
        if is_cloned || std::fs::hard_link(from, to).is_ok() {
            return Ok(());
        }
        symlink(from, to, false)
    }

    /// A link to a place in the original's checkout leads to the same place in this one.
    fn target_for(&self, link: &Path, original: &Original<'_>) -> std::io::Result<PathBuf> {
        let target = fs_err::read_link(link)?;
        let mut leads_to = link.parent().unwrap_or(link).to_owned();
        for step in target.components() {
            match step {
                Component::ParentDir => drop(leads_to.pop()),
                step => leads_to.push(step),
            }
        }
        let is_in_checkout = original.folder.starts_with(original.root);
        let mirrored = if is_in_checkout { original.root } else { &original.folder };
        Ok(match leads_to.strip_prefix(original.root) {
            _ if target.is_relative() && leads_to.starts_with(mirrored) => target,
            Ok(inside) => self.checkout.root.join(inside),
            Err(_) => leads_to,
        })
    }

    /// A file's content with this checkout's path in place of the original's.
    fn relocate<'c>(&self, content: &'c [u8], path: &Path, from: &Original<'_>) -> Cow<'c, [u8]> {
        if content.contains(&0) || !from.mention.is_match(content) {
            return Cow::Borrowed(content);
        }
        let root = self.checkout.root.to_string_lossy();
        let is_shell = path.file_stem().is_some_and(|stem| stem == "activate");
        let quoted = shlex::try_quote(&root).unwrap_or_default();
        let moved = from.mention.replace_all(content, |found: &Captures<'_>| {
            let is_bare_word = is_shell && matches!(&found[1], b"=" | b" ");
            [&found[1], if is_bare_word { &quoted } else { &root }.as_bytes(), &found[2]].concat()
        });
        Cow::Owned(with_long_shebang(&moved, &root).unwrap_or_else(|| moved.into_owned()))
    }
}

/// A Python script that the shell starts, if its interpreter's path is too long for `#!` or has a
/// space, as the data folder has on macOS.
fn with_long_shebang(script: &[u8], root: &str) -> Option<Vec<u8>> {
    let (line, rest) = str::from_utf8(script).ok()?.split_once('\n')?;
    let tail = line.strip_prefix("#!")?.strip_prefix(root)?;
    let needs_shell = root.contains(' ') || line.len() > MAX_SHEBANG_BYTES;
    let start =
        format!("#!/bin/sh\n'''exec' {}{tail} \"$0\" \"$@\"\n' '''", shlex::try_quote(root).ok()?);
    (needs_shell && tail.contains("python")).then(|| format!("{start}\n{rest}").into_bytes())
}

/// Whether an installer wrote this file itself: its own records, a launcher, or a path to the code.
fn is_generated(inside: &Path, file: &Path) -> bool {
    let folder = inside.parent().unwrap_or(inside);
    let is_among_generated = ["bin", "Scripts", ".pnpm"].iter().any(|it| folder == Path::new(it))
        || GENERATED.iter().any(|name| folder.ends_with(name))
        || folder.ends_with(".prisma/client")
        || inside.ends_with("direct_url.json");
    folder.as_os_str().is_empty()
        || is_among_generated && file.metadata().is_ok_and(|it| it.len() <= MAX_GENERATED_BYTES)
}

/// Changes when a replica of these folders would.
pub fn fingerprint(folders: &[Location]) -> Digest {
    let mut facts = Vec::new();
    for entry in folders.iter().flat_map(|it| walk(&files::resolve(&it.absolute()))).flatten() {
        let is_bytecode = entry.path().extension().is_some_and(|it| it == "pyc");
        if let Some(file) = entry.metadata().ok().filter(|it| !it.is_dir() && !is_bytecode) {
            let fact =
                format!("{}{}{:?}", entry.path().display(), file.len(), file.modified().ok());
            facts.extend(Digest::of(fact).short().into_bytes());
        }
    }
    Digest::of(facts)
}

/// All that is below a folder, each folder before its entries, but for tools' caches.
fn walk(folder: &Path) -> impl Iterator<Item = Result<ignore::DirEntry, ignore::Error>> + use<> {
    let is_cache =
        |it: &ignore::DirEntry| it.depth() == 1 && TOOL_CACHES.iter().any(|c| it.file_name() == *c);
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(move |entry| !is_cache(entry)).build().skip(1)
}

fn symlink(target: &Path, link: &Path, is_folder: bool) -> std::io::Result<()> {
    cfg_select! {
        windows => if is_folder {
            fs_err::os::windows::fs::symlink_dir(target, link)
        } else {
            fs_err::os::windows::fs::symlink_file(target, link)
        },
        _ => { let _ = is_folder; fs_err::os::unix::fs::symlink(target, link) }
    }
}
