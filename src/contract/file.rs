//! `HUDDLE_CONTRACT.md`, which is the truth for all checkouts.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::settings::Limit;
use crate::sys::files;
use crate::text::{self, Encoding};

pub const FILE_NAME: &str = "HUDDLE_CONTRACT.md";

pub struct ContractFile {
    path: PathBuf,
    encoding: Encoding,
    limit: Limit,
    /// With LF line ends, and empty if there is no file.
    pub text: String,
}

impl ContractFile {
    pub fn read(repo: &Repo, limit: Limit) -> Result<Self> {
        let path = repo.leading_checkout().root.join(FILE_NAME);
        let bytes = match files::if_present(fs_err::symlink_metadata(&path))? {
            None => Vec::new(),
            Some(found) if found.is_file() => {
                files::read_up_to(fs_err::File::open(&path)?, limit.value())?
            }
            // A link would let a cloned repository have the Plug read and write any file.
            Some(_) => {
                return Err(Error::new(format!("`{FILE_NAME}` is not a regular file"))
                    .hint("replace the link or folder with the file itself"));
            }
        };
        limit.check(bytes.len(), &format!("`{FILE_NAME}`"), "shorten it")?;
        let saved = text::decode(&bytes);
        let (encoding, _) = Encoding::strip(&String::from_utf8_lossy(&bytes));
        Ok(Self { path, encoding, limit, text: saved.replace("\r\n", "\n") })
    }

    pub fn write(&self, text: &str) -> Result<()> {
        if self.text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Error::new(format!(
                "`{FILE_NAME}` has bytes that are not UTF-8, which an amendment would lose"
            ))
            .hint("ask the user to save it as UTF-8"));
        }
        let saved = self.encoding.apply(text);
        self.limit.check(saved.len(), "the amended contract", "keep it to names and interfaces")?;
        files::replace(&self.path, saved.as_bytes())
    }
}
