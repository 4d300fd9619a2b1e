//! Reads the context: a flat JSON object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::base::fs;
use crate::base::text::{MIB, letters};

pub(crate) enum Source<'a> {
    File(&'a Path),
    Text(&'a [u8]),
}

pub(super) struct Claims {
    /// None is null.
    pub values: Map<String, Value>,
    pub unused: Vec<String>,
}

/// A key matches one of `fields`, whatever the case.
pub(super) fn read(source: Source, fields: &BTreeSet<String>) -> Result<Claims> {
    let Flat(given) = match source {
        Source::File(path) => fs::parse_json(&fs::read_input(path, MIB)?, path)?,
        Source::Text(bytes) => fs::parse_json(bytes, Path::new("--context"))?,
    };
    let spellings: BTreeMap<_, _> = fields.iter().map(|it| (letters(it), it)).collect();
    let (mut values, mut unused) = (Map::new(), Vec::new());
    for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        match fields.get(&key).or(spellings.get(&letters(&key)).copied()) {
            Some(field) => drop(values.insert(field.clone(), value)),
            None => unused.push(key),
        }
    }
    Ok(Claims { values, unused })
}

/// By hand, because a plain map would silently keep the last of two equal keys.
#[derive(Default)]
struct Flat(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Flat {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Flat {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a flat JSON object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        let mut seen = BTreeSet::new();
        while let Some((key, raw)) = map.next_entry::<String, &RawValue>()? {
            let value = match serde_json::from_str(raw.get()) {
                // As numbers, the version 1.10 and the commit 1234e56 would be rewritten.
                Ok(Value::Number(number)) if number.to_string() != raw.get() => raw.get().into(),
                value => value.map_err(|error| M::Error::custom(format!("`{key}`: {error}")))?,
            };
            if value.is_array() || value.is_object() {
                let fault = "holds a list or an object; the context is flat, so make it one string";
                return Err(M::Error::custom(format!("`{key}` {fault}")));
            }
            if !seen.insert(letters(&key)) {
                return Err(M::Error::custom(format!("`{key}` is given twice")));
            }
            self.0.push((key, value));
        }
        Ok(self)
    }
}
