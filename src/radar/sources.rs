//! Reads the files of any version of the project. Only one commit is listed in a sweep, and each
//! content is parsed once for as long as the cache lasts.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cache::RadarCache;
use super::languages::{self, ProjectFiles};
use super::manifests::{Manifest, ManifestKind, PACKAGE_JSON};
use super::outline::Outline;
use super::versions::Version;
use crate::error::Result;
use crate::git::{BlobId, CommitId, Delta, RepoPath};

/// Anything larger is generated.
const MAX_SOURCE_BYTES: usize = 1 << 20;

/// By content, and by the part of the file's name that says how it is read.
type Parsed<T> = RefCell<HashMap<(BlobId, String), Option<Rc<T>>>>;

pub struct Sources<'a> {
    cache: &'a RadarCache,
    listing: OnceCell<Listing>,
    outlines: Parsed<Outline>,
    manifests: Parsed<Manifest>,
}

/// The files of the commit that was asked about first. Any other is a difference from it.
struct Listing {
    commit: CommitId,
    files: BTreeMap<RepoPath, BlobId>,
    package_files: OnceCell<Vec<RepoPath>>,
}

/// The files of one version.
pub struct SourceTree<'a> {
    sources: &'a Sources<'a>,
    listing: &'a Listing,
    delta: Delta,
}

impl<'a> Sources<'a> {
    pub fn new(cache: &'a RadarCache) -> Self {
        let (listing, outlines, manifests) = Default::default();
        Self { cache, listing, outlines, manifests }
    }

    pub fn tree(&self, version: &Version) -> Result<SourceTree<'_>> {
        let listing = if let Some(listing) = self.listing.get() {
            listing
        } else {
            let commit = version.commit.clone();
            let list = || self.cache.objects().files_of_commit(&commit);
            let files = self.cache.remember(&("files", &commit), list)?;
            self.listing.get_or_init(|| Listing { commit, files, package_files: OnceCell::new() })
        };
        let delta = version.since(self.cache, &listing.commit)?.delta;
        Ok(SourceTree { sources: self, listing, delta })
    }

    pub fn blob(&self, version: &Version, path: &RepoPath) -> Result<Option<BlobId>> {
        match version.delta.get(path) {
            Some(change) => Ok(change.blob().cloned()),
            None => Ok(self.tree(version)?.blob(path).cloned()),
        }
    }

    fn parse<T: Serialize + DeserializeOwned>(
        &self,
        parsed: &Parsed<T>,
        (blob, format): (&BlobId, &str),
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<Rc<T>> {
        let read = || {
            let answer = self.cache.remember(&("parsed", blob, format), || {
                let text = self.cache.objects().text(blob)?;
                Ok((text.len() <= MAX_SOURCE_BYTES).then(|| parse(&text)).flatten())
            });
            answer.inspect_err(|_| self.cache.note_gap()).ok().flatten().map(Rc::new)
        };
        parsed.borrow_mut().entry((blob.clone(), format.to_owned())).or_insert_with(read).clone()
    }
}

impl SourceTree<'_> {
    fn blob(&self, path: &RepoPath) -> Option<&BlobId> {
        self.delta.get(path).map_or_else(|| self.listing.files.get(path), |change| change.file())
    }

    /// In no particular order.
    fn below(&self, folder: &RepoPath) -> impl Iterator<Item = &RepoPath> {
        let listed = self.listing.files.range(folder.join("")..).map(|(path, _)| path);
        let listed = listed.take_while(|path| folder.contains(path));
        let changed = self.delta.range(folder.join("")..).map(|(path, _)| path);
        self.existing(listed, changed.take_while(|path| folder.contains(path)))
    }

    fn existing<'p>(
        &self,
        listed: impl Iterator<Item = &'p RepoPath>,
        changed: impl Iterator<Item = &'p RepoPath>,
    ) -> impl Iterator<Item = &'p RepoPath> {
        let unchanged = listed.filter(|path| !self.delta.contains_key(path));
        unchanged.chain(changed.filter(|path| self.has(path)))
    }
}

impl ProjectFiles for SourceTree<'_> {
    fn has(&self, path: &RepoPath) -> bool {
        self.blob(path).is_some()
    }

    fn has_folder(&self, folder: &RepoPath) -> bool {
        self.below(folder).next().is_some()
    }

    fn files_below(&self, folder: &RepoPath) -> Vec<&RepoPath> {
        let mut files: Vec<_> = self.below(folder).collect();
        files.sort();
        files
    }

    fn package_files(&self) -> Vec<&RepoPath> {
        let is_one = |path: &&RepoPath| path.file_name() == PACKAGE_JSON;
        let Listing { files, package_files, .. } = self.listing;
        let listed = package_files.get_or_init(|| files.keys().filter(is_one).cloned().collect());
        self.existing(listed.iter(), self.delta.keys().filter(is_one)).collect()
    }

    fn outline(&self, path: &RepoPath) -> Option<Rc<Outline>> {
        let (blob, language) = (self.blob(path)?, languages::of(path)?);
        self.sources.parse(&self.sources.outlines, (blob, languages::extension(path)), |text| {
            languages::outline(language, path, text)
        })
    }

    fn manifest(&self, path: &RepoPath) -> Option<Rc<Manifest>> {
        let (blob, kind) = (self.blob(path)?, ManifestKind::of(path)?);
        self.sources.parse(&self.sources.manifests, (blob, path.file_name()), |it| kind.parse(it))
    }
}
