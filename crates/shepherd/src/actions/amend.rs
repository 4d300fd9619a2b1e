//! Sets some fields of a lane's ledger, and leaves the rest of the file as it is.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Error, Result};
use crate::base::text::ShellCommand;
use crate::base::{fs, home};
use crate::lane::project::{Lane, Project};
use crate::lane::records::{self, Address, AllowedPaths, Amendment, Field, Ledger, slug};

/// A field that is `None` stays, and an empty value clears its field.
#[derive(Default)]
pub(crate) struct Request<'a> {
    /// If there are any, these replace the allowed paths.
    pub allow: &'a [String],
    pub base_ref: Option<&'a str>,
    pub target: Option<&'a str>,
    pub owner: Option<&'a str>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Amended {
    schema: &'static str,
    pub lane: String,
    pub ledger: PathBuf,
    /// Whether the lane had no ledger.
    pub created: bool,
    pub allowed_paths: Vec<String>,
    pub base_ref: Option<String>,
    pub into: Option<String>,
    pub owner: Option<String>,
}

pub(crate) fn amend(project: &Project, lane: &Lane, request: &Request<'_>) -> Result<Amended> {
    let amendment = request.resolve(project, lane)?;
    apply(project, lane.path(), &amendment)
}

/// The same, for the lane at `folder` and with values that have been checked.
pub(super) fn apply(project: &Project, folder: &Path, amendment: &Amendment) -> Result<Amended> {
    let context = project.context();
    let state = context.home()?.repository(project.store.common_dir());
    let _lock = home::lock(context.cancel(), &state, "records")?;
    // Whoever held the lock may have given the lane its ledger.
    let project = Project::open(context, &project.here)?;
    let lane = project.lane_at(&fs::canonical_once_created(folder)?)?;
    if lane.is_ledger_lost {
        project.record_copies()?.restore()?;
    }
    let (address, ledger) = match &lane.record {
        Some(record) => (record.address.clone(), edit(&record.address, amendment)?),
        None => create(&project, lane, amendment)?,
    };
    // A copy that cannot be written costs only the safety that it would have given.
    if address.root == project.records_root() {
        let _ = project.record_copies().and_then(|it| it.refresh(&address));
    }
    let field = |field| ledger.get(field).map(str::to_owned);
    Ok(Amended {
        schema: "shepherd.lane-set.v1",
        lane: lane.name.clone(),
        ledger: address.ledger_path(),
        created: lane.record.is_none(),
        base_ref: field(Field::BaseRef),
        into: field(Field::Target),
        owner: field(Field::Owner),
        allowed_paths: ledger.allowed_paths,
    })
}

impl Request<'_> {
    fn resolve(&self, project: &Project, lane: &Lane) -> Result<Amendment> {
        AllowedPaths::check_typed(self.allow)?;
        let find = |name: &str| match name.trim() {
            "" => Ok(None),
            name => match project.ref_or_lane(name)? {
                tip if Some(&tip.name) == lane.own_branch() => {
                    let message = format!("{name} is the lane's own branch; name another");
                    Err(Error::new(Code::InvalidValue, message))
                }
                tip => Ok(Some(tip)),
            },
        };
        let mut amendment = Amendment::allowing(self.allow);
        if let Some(name) = self.base_ref {
            amendment.set_base(find(name)?.as_ref());
        }
        if let Some(name) = self.target {
            let target = find(name)?.map(|it| it.name.to_string());
            amendment
                .values
                .push((Field::Target, target.unwrap_or_default()));
        }
        (amendment.values).extend(self.owner.map(|it| (Field::Owner, it.trim().to_owned())));
        Ok(amendment)
    }
}

fn edit(address: &Address, amendment: &Amendment) -> Result<Ledger> {
    let path = address.ledger_path();
    let bytes = address.read_bytes(&path)?;
    let bytes = bytes.ok_or_else(|| Error::new(Code::LedgerMissing, "is gone").at(&path))?;
    let text = fs::decode(&bytes, &path)?;
    let show = ShellCommand::new("cat").arg("-n").arg(&path);
    let (edited, ledger) = amendment
        .edit(text)
        .map_err(|it| it.at(&path).try_running(show))?;
    if edited != text {
        let mark = &bytes[..bytes.len() - text.len()];
        fs::replace(&path, &[mark, edited.as_bytes()].concat())?;
    }
    Ok(ledger)
}

fn create(project: &Project, lane: &Lane, amendment: &Amendment) -> Result<(Address, Ledger)> {
    let repo = project.open_lane(lane)?;
    let top = repo
        .top()
        .to_str()
        .ok_or_else(|| Error::not_utf8(repo.top()))?;
    let mut ledger = Ledger::default();
    ledger.set(Field::Worktree, top);
    ledger.set(Field::CommonDir, repo.common_dir().display());
    lane.own_branch()
        .inspect(|it| ledger.set(Field::Branch, it));
    amendment.apply_to(&mut ledger);

    let name = lane
        .own_branch()
        .map_or(top.rsplit('/').next().unwrap_or(top), |it| it.short());
    let is_a_lanes = |address: &Address| {
        let mut records = project.lanes.iter().filter_map(|it| it.record.as_ref());
        records.any(|it| it.address == *address)
    };
    let mut address = Address::unbatched(project.records_root(), &slug::readable(name))?;
    if is_a_lanes(&address) {
        address = Address::unbatched(address.root, &slug::hashed(&lane.name))?;
    }
    if !is_a_lanes(&address) {
        project.retire_records(&address)?;
    }
    records::create_lane(&address, &ledger)?;
    Ok((address, ledger))
}
