//! Names that users choose and that become file names.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Error};

const MAX_BYTES: usize = 128;

/// One path component that cannot leave its folder, hide in it, or pass for an option.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub(crate) struct Id(String);

impl Id {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let is_valid = text.len() <= MAX_BYTES
            && text.starts_with(is_word)
            && text.chars().all(|c| is_word(c) || c == '.' || c == '-');
        if is_valid {
            return Ok(Self(text.to_owned()));
        }
        let message = format!(
            "{text:?} is not a valid name: use up to {MAX_BYTES} letters, digits, '_', '.' and '-', \
             with neither of the last two first"
        );
        Err(Error::new(Code::InvalidValue, message))
    }
}

impl TryFrom<String> for Id {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
