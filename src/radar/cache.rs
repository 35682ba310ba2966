//! What earlier sweeps have worked out, in any process: answers in SQLite, and the git objects that
//! they name.
//!
//! An answer is filed under all that it depends on, so it is never out of date, only unused. When
//! the cache grows too large or fails in any way, all of it is thrown away.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::git::{Repo, TempObjectStore};
use crate::store::{self, Store};
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::sys::time::Clock;

const FOLDER: &str = "radar";
const MAX_BYTES: u64 = 128 << 20;
/// What even the smallest object takes up on disk.
const BLOCK_BYTES: u64 = 4_096;
/// Measuring takes a `stat` of each object, so it is done once in this many sweeps.
const SWEEPS_PER_MEASURE: i64 = 16;
/// From `build.rs`: differs between two builds that might answer differently.
const CODE: &str = env!("HUDDLE_RADAR_CODE");

/// Only for the holder of the radar's lock.
pub struct RadarCache {
    repo: Repo,
    clock: Clock,
    objects: TempObjectStore,
    /// `None` if it cannot be opened, and then all is worked out anew.
    store: Option<Store>,
    settings: Digest,
    /// This sweep's answers, which are saved at its end.
    new_answers: RefCell<HashMap<Digest, String>>,
    has_gaps: Cell<bool>,
}

impl RadarCache {
    pub fn open(repo: &Repo, clock: &Clock) -> Result<Self> {
        match Self::open_as_it_is(repo, clock) {
            Ok(cache) if cache.store.is_some() => Ok(cache),
            _ => discard(repo).and_then(|()| Self::open_as_it_is(repo, clock)),
        }
    }

    fn open_as_it_is(repo: &Repo, clock: &Clock) -> Result<Self> {
        let objects = TempObjectStore::kept_in(repo, &folder(repo))?;
        Ok(Self {
            repo: repo.clone(),
            clock: clock.clone(),
            store: Store::open(&store::RADAR, &folder(repo), clock, Duration::ZERO).ok(),
            settings: objects.settings_digest()?,
            objects,
            new_answers: RefCell::default(),
            has_gaps: Cell::default(),
        })
    }

    pub fn objects(&self) -> &TempObjectStore {
        &self.objects
    }

    /// A digest of the question, of the radar's code and of git's settings.
    pub fn digest_of(&self, question: &impl Serialize) -> Result<Digest> {
        Ok(Digest::of(serde_json::to_vec(&(CODE, self.settings.to_string(), question))?))
    }

    /// Runs a sweep, and keeps its answers. If it fails, the cache may be why: an answer can name
    /// an object that is gone, and a killed sweep can leave a lock. So it runs again on none.
    pub fn run<T>(&mut self, sweep: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let mut outcome = sweep(self);
        if outcome.is_err() || self.has_gaps.get() {
            self.clear()?;
            *self = Self::open_as_it_is(&self.repo, &self.clock)?;
            outcome = sweep(self);
        }
        let is_sound = outcome.is_ok() && !self.has_gaps.get();
        if !is_sound || !matches!(self.save(), Ok(Size::WithinLimit)) {
            self.clear()?;
        }
        outcome
    }

    /// The answer to a question, which must hold everything that `work_out` depends on.
    pub(super) fn remember<T: Serialize + DeserializeOwned>(
        &self,
        question: &impl Serialize,
        work_out: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let question = self.digest_of(question)?;
        if let Some(known) = self.recall(question)? {
            return Ok(serde_json::from_str(&known)?);
        }
        let answer = work_out()?;
        self.new_answers.borrow_mut().insert(question, serde_json::to_string(&answer)?);
        Ok(answer)
    }

    /// Notes that the sweep has gone on without a file that could not be read, as in a partial
    /// clone. What it concludes then must not outlast it.
    pub(super) fn note_gap(&self) {
        self.has_gaps.set(true);
    }

    fn recall(&self, question: Digest) -> Result<Option<String>> {
        if let Some(answer) = self.new_answers.borrow().get(&question) {
            return Ok(Some(answer.clone()));
        }
        let Some(store) = &self.store else { return Ok(None) };
        let sql = "SELECT answer FROM answers WHERE question = ?";
        store.row(sql, [question], |row| row.get(0))
    }

    fn save(&self) -> Result<Size> {
        let answers = self.new_answers.take();
        let Some(store) = self.store.as_ref().filter(|_| !answers.is_empty()) else {
            return Ok(Size::WithinLimit);
        };
        let sweeps: i64 = store.write(|tx| {
            for (question, answer) in &answers {
                tx.execute("INSERT INTO answers VALUES (?, ?)", params![question, answer])?;
            }
            tx.insert("INSERT INTO sweeps DEFAULT VALUES", [])
        })?;
        let bytes = || {
            // The copies of indexes do not pile up: there is one for each checkout.
            let folder = folder(&self.repo);
            let found = files::walk_all(&folder.join("objects"), None);
            let found = found.chain([folder.join(store::RADAR.file_name)]);
            found.filter_map(|file| Some(file.metadata().ok()?.len().max(BLOCK_BYTES))).sum::<u64>()
        };
        let is_too_large = sweeps % SWEEPS_PER_MEASURE == 1 && bytes() > MAX_BYTES;
        Ok(if is_too_large { Size::TooLarge } else { Size::WithinLimit })
    }

    fn clear(&mut self) -> Result<()> {
        self.store = None;
        discard(&self.repo)
    }
}

enum Size {
    WithinLimit,
    TooLarge,
}

fn folder(repo: &Repo) -> PathBuf {
    repo.room_dir().join(FOLDER)
}

fn discard(repo: &Repo) -> Result<()> {
    let folder = folder(repo);
    let removed =
        if folder.is_file() { fs_err::remove_file(folder) } else { fs_err::remove_dir_all(folder) };
    Ok(files::if_present(removed).map(drop)?)
}
