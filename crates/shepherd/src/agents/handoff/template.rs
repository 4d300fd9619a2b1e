//! A handoff template. The user may have edited the template, so the cost of rendering is bounded.

use std::collections::BTreeSet;

use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Map, Value};

use super::claims::Claims;
use crate::agents::carrier::{Installed, layout};
use crate::base::bundled;
use crate::base::error::{Code, Error, Result};
use crate::base::template;
use crate::base::text::{MIB, first_few};

const MAX_SOURCE: usize = 64 * 1024;
const MAX_FIELDS: usize = 200;
const MAX_OUTPUT: usize = 4 * MIB;
/// One pays for an instruction, or for 64 bytes made or read.
const FUEL: u64 = 250_000;

pub(crate) struct Template {
    environment: Environment<'static>,
    /// What to blame in an error.
    name: String,
    fields: BTreeSet<String>,
}

impl Template {
    pub fn embedded() -> Result<Self> {
        Self::compile(layout::HANDOFF.into(), bundled::HANDOFF.into())
    }

    pub fn installed(carrier: &Installed) -> Result<Self> {
        let name = carrier
            .root
            .join(layout::HANDOFF)
            .to_string_lossy()
            .into_owned();
        Self::compile(name, carrier.text(layout::HANDOFF)?).map_err(carrier.blame(layout::HANDOFF))
    }

    fn compile(name: String, source: String) -> Result<Self> {
        if source.len() > MAX_SOURCE {
            return Err(Error::new(Code::TooLarge, "is larger than 64 KiB"));
        }
        let mut environment = template::environment().map_err(|error| failure(&error))?;
        environment.set_fuel(Some(FUEL));
        environment.set_recursion_limit(100);
        let mut fields: BTreeSet<_> = (environment.add_template_owned(name.clone(), source))
            .and_then(|()| environment.get_template(&name))
            .map(|it| it.undeclared_variables(false).into_iter().collect())
            .map_err(|error| failure(&error))?;
        fields.retain(|field| environment.globals().all(|(name, _)| name != field));
        if fields.len() > MAX_FIELDS {
            let message = format!("uses more than {MAX_FIELDS} fields");
            return Err(Error::new(Code::TooLarge, message));
        }
        Ok(Self {
            environment,
            name,
            fields,
        })
    }

    /// Finds what compiling does not, such as an unknown filter.
    pub fn try_out(&self) -> Result<()> {
        let values = self
            .fields
            .iter()
            .map(|it| (it.clone(), "text".into()))
            .collect();
        match self.attempt(&values) {
            // The field may be meant for a number.
            Err(error) if error.kind() != ErrorKind::InvalidOperation => Err(failure(&error)),
            _ => Ok(()),
        }
    }

    pub(super) fn fields(&self) -> &BTreeSet<String> {
        &self.fields
    }

    pub(super) fn render(&self, Claims { values, unused }: &Claims) -> Result<String> {
        let error = match self.attempt(values) {
            Ok(text) if text.len() <= MAX_OUTPUT => return Ok(text),
            Ok(_) => {
                return Err(Error::new(Code::TooLarge, "gives more than 4 MiB").at(&self.name));
            }
            Err(error) => error,
        };
        match self.missing(values) {
            missing if missing.is_empty() => Err(failure(&error).at(&self.name)),
            missing => {
                let message = format!(
                    "the context lacks {}; null counts as absent",
                    missing.join(", ")
                );
                let hint = unused
                    .first()
                    .map(|_| format!(", and the template has no {}", first_few(unused.iter())));
                Err(Error::new(
                    Code::InvalidValue,
                    message + &hint.unwrap_or_default(),
                ))
            }
        }
    }

    fn attempt(&self, values: &Map<String, Value>) -> Result<String, minijinja::Error> {
        self.environment
            .get_template(&self.name)?
            .render(Serde(values))
    }

    /// The engine stops at the first undefined value, and some absent fields are optional. So this
    /// fills in all the absent fields, and takes out again each one that the template can do
    /// without.
    fn missing(&self, values: &Map<String, Value>) -> Vec<&str> {
        let lacks = |values: &_| {
            self.attempt(values)
                .is_err_and(|it| it.kind() == ErrorKind::UndefinedError)
        };
        let absent = self.fields.iter().filter(|it| !values.contains_key(*it));
        let mut missing: Vec<_> = absent.map(String::as_str).collect();
        let mut filled = values.clone();
        filled.extend(missing.iter().map(|it| (it.to_string(), "".into())));
        if !lacks(values) || lacks(&filled) {
            return Vec::new();
        }
        // Twice, since a field can be needed only while its guard is there.
        for _ in 0..2 {
            missing.retain(|field| {
                let stand_in = filled.remove_entry(*field);
                let is_needed = lacks(&filled);
                filled.extend(stand_in.filter(|_| is_needed));
                is_needed
            });
        }
        missing
    }
}

fn failure(error: &minijinja::Error) -> Error {
    let line = error
        .line()
        .map(|it| format!("line {it}: "))
        .unwrap_or_default();
    let detail = error
        .detail()
        .map(|it| format!(": {it}"))
        .unwrap_or_default();
    match error.kind() {
        ErrorKind::OutOfFuel => Error::new(
            Code::TooLarge,
            format!("{line}takes more than {FUEL} steps"),
        ),
        kind => Error::new(Code::InvalidFile, format!("{line}{kind}{detail}")),
    }
}
