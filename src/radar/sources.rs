//! Reads source files out of git trees, parsing each version once.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::languages::{self, ProjectFiles};
use super::outline::Outline;
use crate::error::Result;
use crate::git::{BlobId, History, RepoPath, TreeId};

/// Anything larger is generated.
const MAX_SOURCE_BYTES: usize = 1 << 20;

pub struct SourceCache<'a> {
    history: &'a History,
    listings: RefCell<HashMap<TreeId, Rc<BTreeMap<RepoPath, BlobId>>>>,
    outlines: RefCell<HashMap<BlobId, Option<Rc<Outline>>>>,
}

/// The files of one tree.
pub struct SourceTree<'a> {
    cache: &'a SourceCache<'a>,
    files: Rc<BTreeMap<RepoPath, BlobId>>,
}

impl<'a> SourceCache<'a> {
    pub fn new(history: &'a History) -> Self {
        Self { history, listings: RefCell::default(), outlines: RefCell::default() }
    }

    pub fn tree(&self, tree: &TreeId) -> Result<SourceTree<'_>> {
        let mut listings = self.listings.borrow_mut();
        if !listings.contains_key(tree) {
            listings.insert(tree.clone(), Rc::new(self.history.files(tree)?));
        }
        Ok(SourceTree { cache: self, files: Rc::clone(&listings[tree]) })
    }
}

impl SourceTree<'_> {
    fn below(&self, folder: &RepoPath) -> impl Iterator<Item = &RepoPath> {
        let paths = self.files.range(folder.join("")..).map(|(path, _)| path);
        paths.take_while(move |path| folder.contains(path))
    }
}

impl ProjectFiles for SourceTree<'_> {
    fn has(&self, path: &RepoPath) -> bool {
        self.files.contains_key(path)
    }

    fn has_folder(&self, folder: &RepoPath) -> bool {
        self.below(folder).next().is_some()
    }

    fn files_in(&self, folder: &RepoPath) -> Vec<RepoPath> {
        self.below(folder).filter(|path| path.parent() == *folder).cloned().collect()
    }

    fn text(&self, path: &RepoPath) -> Option<String> {
        self.cache.history.text(self.files.get(path)?).ok()
    }

    fn outline(&self, path: &RepoPath) -> Option<Rc<Outline>> {
        let (blob, language) = (self.files.get(path)?, languages::of(path)?);
        let parse = || {
            let text = self.text(path).filter(|text| text.len() <= MAX_SOURCE_BYTES)?;
            languages::outline(language, path, &text).map(Rc::new)
        };
        self.cache.outlines.borrow_mut().entry(blob.clone()).or_insert_with(parse).clone()
    }
}
