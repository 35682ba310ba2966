//! A file's content at one moment, stored once per distinct content.

use rusqlite::Row;

use super::FileStat;
use crate::error::{Error, Result};
use crate::git::{GitFile, Location};
use crate::lines;
use crate::settings::Limit;
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::sys::sql::sql_newtype;

/// What a path held. Where there was no file, there is no version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileVersion {
    pub mode: FileMode,
    pub digest: Digest,
}

/// Permission bits, or [`FileMode::SYMLINK`], in which case the content is the link's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileMode(u32);
sql_newtype!(FileMode);

impl FileMode {
    pub(super) const SYMLINK: Self = Self(0o120_000);

    pub fn is_executable(self) -> bool {
        self.0 & 0o100 != 0
    }
}

/// A version together with its content.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub version: Option<FileVersion>,
    /// Absent too for a file that is too large or unreadable. Its digest is of its size and time.
    pub(super) content: Option<Vec<u8>>,
}

impl Snapshot {
    pub fn take(file: &Location, limit: Limit) -> Result<Self> {
        let path = file.absolute();
        // Git, too, takes a file for deleted once a folder above it has become a link.
        let found = files::if_present(fs_err::symlink_metadata(&path))?;
        let Some(metadata) = found.filter(|_| files::resolve_entry(&path) == path) else {
            return Ok(Self::default());
        };
        let mode = FileMode(files::mode(&metadata));
        if metadata.is_symlink() {
            Ok(Self::of(
                FileMode::SYMLINK,
                fs_err::read_link(&path)?.into_os_string().into_encoded_bytes(),
            ))
        } else if !metadata.is_file() {
            Ok(Self::default())
        } else if metadata.len() <= limit.value() as u64
            && let Ok(content) = fs_err::read(&path)
        {
            Ok(Self::of(mode, content))
        } else {
            let digest =
                Digest::of(format!("{} bytes at {:?}", metadata.len(), metadata.modified()?));
            Ok(Self { version: Some(FileVersion { mode, digest }), content: None })
        }
    }

    pub fn from_git(GitFile { mode, content }: GitFile) -> Self {
        let mode =
            if mode == FileMode::SYMLINK.0 { FileMode::SYMLINK } else { FileMode(mode & 0o777) };
        content.map_or_else(
            || Self {
                version: Some(FileVersion { mode, digest: Digest::of("too large") }),
                content: None,
            },
            |content| Self::of(mode, content),
        )
    }

    /// Other content for the same file, which keeps its mode.
    pub fn with_content(&self, content: Option<Vec<u8>>) -> Self {
        let mode = self.version.map_or(FileMode(0o644), |version| version.mode);
        content.map(|content| Self::of(mode, content)).unwrap_or_default()
    }

    /// False for a file whose content was too large to keep.
    pub fn is_whole(&self) -> bool {
        self.version.is_none() || self.content.is_some()
    }

    /// The content, which is empty where there is none.
    pub fn bytes(&self) -> &[u8] {
        self.content.as_deref().unwrap_or_default()
    }

    /// The content if it is lines of text, which is empty where there is no file.
    pub fn lines(&self) -> Option<&[u8]> {
        let is_link = self.version.is_some_and(|it| it.mode == FileMode::SYMLINK);
        Some(self.bytes()).filter(|bytes| self.is_whole() && !is_link && lines::is_text(bytes))
    }

    /// Keeps an older version's permissions, as git tells only whether a file can be run.
    pub fn with_permissions_of(mut self, older: &Self) -> Self {
        let seen_by_git = |FileMode(bits)| bits & (FileMode::SYMLINK.0 | 0o100);
        if let Some((own, older)) = self.version.as_mut().zip(older.version)
            && seen_by_git(own.mode) == seen_by_git(older.mode)
        {
            own.mode = older.mode;
        }
        self
    }

    /// Makes the file hold this, or removes it along with any folders that this leaves empty.
    pub fn write_to(&self, file: &Location) -> Result<()> {
        let path = file.absolute();
        if files::resolve_entry(&path) != path {
            return Err(Error::new(format!(
                "a folder above `{}` has become a symbolic link",
                file.path
            ))
            .hint("move the link aside and try again"));
        }
        if self.version.is_some() && files::is_folder(&path) {
            files::remove_empty_folders(&path)?;
        }
        match self.version.map(|version| version.mode) {
            Some(FileMode::SYMLINK) => files::replace_with_link(&path, self.bytes()),
            Some(FileMode(bits)) => files::replace_entry(&path, self.bytes(), bits),
            None => {
                fs_err::remove_file(&path)?;
                let mut folders =
                    path.ancestors().skip(1).take_while(|folder| *folder != file.checkout.root);
                drop(folders.try_for_each(std::fs::remove_dir));
                Ok(())
            }
        }
    }

    pub(super) fn parts(&self) -> Option<(FileMode, &[u8])> {
        Some((self.version?.mode, self.content.as_deref()?))
    }

    pub(super) fn of(mode: FileMode, content: Vec<u8>) -> Self {
        Self {
            version: Some(FileVersion { mode, digest: Digest::of(&content) }),
            content: Some(content),
        }
    }
}

impl FileVersion {
    /// Stands for a content that there was no time to read.
    pub fn unread(stat: FileStat) -> Self {
        Self { mode: FileMode(0o644), digest: Digest::of(format!("unread: {stat:?}")) }
    }

    pub(super) fn from_columns(
        row: &Row<'_>,
        mode: &str,
        digest: &str,
    ) -> rusqlite::Result<Option<Self>> {
        let columns = Option::zip(row.get(mode)?, row.get(digest)?);
        Ok(columns.map(|(mode, digest)| Self { mode, digest }))
    }

    pub(super) fn into_columns(version: Option<Self>) -> (Option<FileMode>, Option<Digest>) {
        version.map(|version| (version.mode, version.digest)).unzip()
    }
}
