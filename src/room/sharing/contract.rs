//! Keeps the contract's versions in step with its file, and tells everyone of each change.

use super::Sharing;
use crate::contract::{self, Amendment, ContractFile, ContractVersion};
use crate::error::{Error, Result};
use crate::git::RepoPath;
use crate::ids::SessionId;
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::room::team_calls::unexpected;
use crate::store::Tx;
use crate::team::requests::{Request, Response};
use crate::{journal, notices, secrets, team};

const REASON_WIDTH: usize = 200;

impl<S> Sharing<'_, S> {
    /// The current version, which is a new one if the file has been edited by hand. A guest's is
    /// the host's, whatever its own file says.
    pub fn refresh_contract(&self) -> Result<Option<ContractVersion>> {
        let latest = contract::latest(&self.room.store)?;
        if self.room.is_guest()? || is_current(latest.as_ref(), &self.contract_file()?) {
            return Ok(latest);
        }
        self.room.store.write(|tx| self.adopt_hand_edit(tx, &self.contract_file()?))
    }

    /// Every version, newest first.
    pub fn contract_log(&self) -> Result<Vec<ContractVersion>> {
        self.refresh_contract()?;
        contract::log(&self.room.store)
    }

    /// A version, and what it changed.
    pub fn contract_change(&self, number: u32) -> Result<(ContractVersion, String)> {
        let version = contract::require(&self.room.store, number)?;
        version.diff(&self.room.store).map(|diff| (version, diff))
    }

    fn contract_file(&self) -> Result<ContractFile> {
        ContractFile::read(&self.room.repo, self.room.settings.limits.contract)
    }

    /// Records the file as a new version if it differs from the latest. Read `file` inside `tx`, or
    /// an amendment that is being written could be mistaken for a hand edit.
    fn adopt_hand_edit(&self, tx: &Tx<'_>, file: &ContractFile) -> Result<Option<ContractVersion>> {
        let latest = contract::latest(tx)?;
        if is_current(latest.as_ref(), file) {
            return Ok(latest);
        }
        let location =
            self.room.repo.leading_checkout().at(RepoPath::from_git(contract::FILE_NAME));
        let on_disk = self.room.snapshot(&location)?.version;
        let by_tool = journal::latest(tx, &location)?.filter(|edit| edit.after == on_disk);
        let reason = match (&latest, on_disk) {
            (None, _) => "found in the checkout",
            (Some(_), None) => "the file was removed",
            (Some(_), Some(_)) => "edited by hand",
        };
        publish(tx, by_tool.map_or(SessionId::PERSON, |edit| edit.session), reason, &file.text)
            .map(Some)
    }
}

impl Sharing<'_, &ActiveSession<'_>> {
    pub fn amend_contract(&self, amendment: &Amendment<'_>) -> Result<ContractVersion> {
        let db = &self.room.store;
        let Some(team) = team::find(db)?.filter(|it| !it.is_host()) else {
            return db.write(|tx| self.amend_in(tx, amendment));
        };
        let Amendment { old, new, why } = *amendment;
        require_no_secret(new)?;
        let (by, old) = (team.name_of(&self.session.name)?, old.map(str::to_owned));
        match self.room.ask_host(Request::Amend { by, old, new: new.into(), why: why.into() })? {
            Response::Amended { version } => contract::require(db, version),
            _ => Err(unexpected()),
        }
    }

    pub(in crate::room) fn amend_in(
        &self,
        tx: &Tx<'_>,
        amendment: &Amendment<'_>,
    ) -> Result<ContractVersion> {
        let reason = secrets::headline(amendment.why, REASON_WIDTH).ok_or_else(|| {
            Error::misuse("an amendment needs a reason").hint("say in `why` what it is for")
        })?;
        require_no_secret(amendment.new)?;
        if team::is_guest(tx)? {
            return Err(Error::new(
                "the contract is the team's, and a run of this clone leaves it alone",
            ));
        }
        let file = self.contract_file()?;
        let current = self.adopt_hand_edit(tx, &file)?;
        let amended = amendment.apply(&file.text)?;
        if let Some(unchanged) = current.filter(|current| current.text == amended) {
            return Ok(unchanged);
        }
        // The file is written last, so that a failed write rolls the version back. After a crash
        // between the write and the commit, the change is picked up as a hand edit.
        let version = publish(tx, self.session.id, &reason, &amended)?;
        file.write(&amended)?;
        Ok(version)
    }
}

fn require_no_secret(new: &str) -> Result<()> {
    let Some(secret) = secrets::scan(new).into_iter().next() else { return Ok(()) };
    Err(Error::new(format!(
        "`new` has what looks like a secret ({}), and the contract gets committed",
        secret.kind
    ))
    .hint("write a placeholder such as <token> in its place"))
}

fn is_current(latest: Option<&ContractVersion>, file: &ContractFile) -> bool {
    latest.map_or("", |version| &version.text) == file.text
}

fn publish(tx: &Tx<'_>, author: SessionId, reason: &str, text: &str) -> Result<ContractVersion> {
    let version = contract::add_version(tx, None, author, reason, text)?;
    inbox::notify_all_but(tx, author, &notices::amended(&version, &version.diff(tx)?))?;
    Ok(version)
}
