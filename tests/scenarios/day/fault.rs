//! The promises that hold all day, and a breach of one.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    NothingIsLost,
    WorkIsSeen,
    LandedIsTrue,
    MergedIsLanded,
    PassedIsTrue,
    ReadyIsTrue,
    RememberedEqualsFull,
    LandingKeepsMainGood,
    CommandsWork,
}

impl Promise {
    pub fn words(self) -> &'static str {
        match self {
            Self::NothingIsLost => "No command or advice puts content beyond recovery",
            Self::WorkIsSeen => "A lane is dirty exactly if it differs from its HEAD",
            Self::LandedIsTrue => "The base has the work of a lane that is called landed",
            Self::MergedIsLanded => "A lane that was merged as it is counts as landed",
            Self::PassedIsTrue => "The check's last run on the content of a passed lane passed",
            Self::ReadyIsTrue => "A ready lane is clean, has passed, and merges",
            Self::RememberedEqualsFull => "The remembered board equals the full one",
            Self::LandingKeepsMainGood => "After a landing, main passes and holds its upstream",
            Self::CommandsWork => "Advice, and a command with no reason to refuse, succeed",
        }
    }
}

#[derive(Debug)]
pub struct Fault {
    pub promise: Promise,
    pub detail: String,
    /// The right answer, as TOML for a story's turn.
    pub expectation: String,
}

pub type Kept = Result<(), Fault>;
