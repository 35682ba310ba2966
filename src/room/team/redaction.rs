//! Takes secrets and this machine's paths out of every text that leaves it.

use std::path::PathBuf;

use regex::Regex;

use super::Teams;
use crate::error::Result;
use crate::secrets;
use crate::sys::json;
use crate::team::protocol::Message;

/// It knows the folders as they were when it was made.
pub struct Redactor {
    /// Each with what stands for it. One that is inside another comes first.
    folders: Vec<(String, &'static str)>,
}

impl<S> Teams<'_, S> {
    pub fn redactor(&self) -> Redactor {
        let (repo, environment) = (&self.room.repo, &self.room.environment);
        let checkouts = repo.checkouts().into_iter().map(|checkout| (checkout.root, "."));
        let data = environment.data_folder().ok().map(|it| (it.to_owned(), "[huddle]"));
        let home = environment.home_folder.clone().map(|it| (it, "~"));
        Redactor::of(checkouts.chain(data).chain(home))
    }
}

impl Redactor {
    fn of(folders: impl Iterator<Item = (PathBuf, &'static str)>) -> Self {
        // One such as `/app` tells nothing, and may as well be a route.
        let folders = folders.filter(|(path, _)| path.iter().count() > 2);
        let mut folders: Vec<_> =
            folders.map(|(path, short)| (path.display().to_string(), short)).collect();
        folders.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        Self { folders }
    }

    pub fn redact(&self, message: &Message) -> Result<Message> {
        json::map_parts(message, |words: String| Ok(self.without_folders(secrets::scrub(&words))))
    }

    fn without_folders(&self, mut words: String) -> String {
        for (folder, short) in &self.folders {
            if words.contains(folder)
                && let Ok(whole) = Regex::new(&format!(r"\B{}($|[^\w-])", regex::escape(folder)))
            {
                words = whole.replace_all(&words, format!("{short}$1")).into_owned();
            }
        }
        words
    }
}

#[cfg(test)]
#[test]
fn only_a_whole_folder_at_the_start_of_a_path_is_replaced() {
    let folders = [("/home/ana", "~"), ("/home/ana/shop", "."), ("/app", ".")];
    let redactor = Redactor::of(folders.into_iter().map(|(path, short)| (path.into(), short)));
    let cases = [
        ("at /home/ana/shop/src/a.rs:3", "at ./src/a.rs:3"),
        ("`/home/ana/shop-2` and file:///home/ana", "`~/shop-2` and file://~"),
        (
            "GET /app/login, src/home/ana/x, /home/anab",
            "GET /app/login, src/home/ana/x, /home/anab",
        ),
    ];
    for (given, expected) in cases {
        assert_eq!(redactor.without_folders(given.to_owned()), expected);
    }
}
