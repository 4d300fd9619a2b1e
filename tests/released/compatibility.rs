//! Says where a JSON Schema breaks the promises of an earlier one.
//!
//! Only structure counts: references are followed, and prose and the names of definitions are not read.

use serde_json::{Value, json};

const LIMITS: [&str; 8] = [
    "format",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    /// A reader relies on each key and type, so a report may gain only keys and enum values.
    Output,
    /// A caller's old arguments must still be accepted.
    Input,
}

pub struct Comparison<'a> {
    pub flow: Flow,
    /// The two documents, in which references are looked up.
    pub released: &'a Value,
    pub current: &'a Value,
}

impl Comparison<'_> {
    pub fn breaks(&self, at: &str, old: &Value, new: &Value) -> Vec<String> {
        let (old, new) = (forms(self.released, old), forms(self.current, new));
        let mut breaks = Vec::new();
        for form in &old {
            let closest = (new.iter().filter(|it| can_stand_for(it, form)))
                .map(|it| self.breaks_of_form(at, form, it))
                .min_by_key(Vec::len);
            let lost = form.get("const").unwrap_or(&form["type"]);
            breaks.extend(closest.unwrap_or_else(|| vec![format!("{at} lost {lost}")]));
        }
        if self.flow == Flow::Output {
            breaks.extend(new.iter().flat_map(|form| surprises(at, &old, form)));
        }
        breaks.sort();
        breaks.dedup();
        breaks
    }

    fn breaks_of_form(&self, at: &str, old: &Value, new: &Value) -> Vec<String> {
        let mut breaks = Vec::new();
        for (key, schema) in old["properties"].as_object().into_iter().flatten() {
            match new["properties"].get(key) {
                Some(now) => breaks.extend(self.breaks(&format!("{at}.{key}"), schema, now)),
                None => breaks.push(format!("{at}.{key} is gone")),
            }
        }
        let (strict, loose, change) = match self.flow {
            Flow::Output => (old, new, "is no longer required"),
            Flow::Input => (new, old, "is newly required"),
        };
        let moved = required(strict).filter(|key| !requires(loose, key));
        breaks.extend(moved.map(|key| format!("{at}.{key} {change}")));
        let has_moved = |limit: &&str| strict.get(limit).is_some_and(|it| *it != loose[limit]);
        let moved = LIMITS.into_iter().filter(has_moved);
        breaks.extend(moved.map(|limit| format!("{at} has another {limit}")));
        for inner in ["items", "additionalProperties"] {
            if strict
                .get(inner)
                .is_some_and(|it| *it != false || self.flow == Flow::Input)
            {
                let [old, new] = [old, new].map(|it| it.get(inner).unwrap_or(&Value::Bool(true)));
                breaks.extend(self.breaks(&format!("{at}[]"), old, new));
            }
        }
        breaks
    }
}

/// What a reader of the `old` forms would not expect of `form`.
fn surprises(at: &str, old: &[Value], form: &Value) -> Vec<String> {
    let peers = Vec::from_iter(old.iter().filter(|it| can_be(it, &form["type"])));
    let Some(first) = peers.first() else {
        return vec![format!("{at} gained {}", form["type"])];
    };
    required(first)
        .filter(|key| peers.iter().all(|it| requires(it, key)) && !requires(form, key))
        .map(|key| format!("{at}.{key} is no longer required"))
        .collect()
}

fn can_be(form: &Value, kind: &Value) -> bool {
    form["type"] == *kind || form["type"] == "any"
}

fn can_stand_for(new: &Value, old: &Value) -> bool {
    can_be(new, &old["type"])
        && new
            .get("const")
            .is_none_or(|it| old.get("const") == Some(it))
}

fn required(form: &Value) -> impl Iterator<Item = &str> {
    let keys = form["required"].as_array().into_iter().flatten();
    keys.filter_map(Value::as_str)
}

fn requires(form: &Value, key: &str) -> bool {
    required(form).any(|it| it == key)
}

/// The alternatives that a schema allows, each with one `type` and at most one `const`.
pub fn forms(document: &Value, schema: &Value) -> Vec<Value> {
    let mut rest = match schema {
        Value::Object(keywords) => keywords.clone(),
        Value::Bool(true) => serde_json::Map::new(),
        _ => return Vec::new(),
    };
    let each = |list: Value, wrap: fn(&Value) -> Value| {
        list.as_array().unwrap().iter().map(wrap).collect()
    };
    let choices: Vec<Value> = if let Some(reference) = rest.remove("$ref") {
        let pointer = reference.as_str().unwrap().trim_start_matches('#');
        vec![document.pointer(pointer).expect(pointer).clone()]
    } else if let Some(list) = rest.remove("oneOf").or_else(|| rest.remove("anyOf")) {
        each(list, Value::clone)
    } else if let Some(list) = rest.remove("enum") {
        each(list, |value| json!({ "const": value }))
    } else if let Some(value) = rest.get("const") {
        rest.insert("type".into(), type_of(value).into());
        return vec![rest.into()];
    } else if rest.get("type").is_some_and(Value::is_array) {
        each(rest.remove("type").unwrap(), |name| json!({ "type": name }))
    } else {
        rest.entry("type").or_insert("any".into());
        return vec![rest.into()];
    };
    let rest = Value::from(rest);
    let expand = |choice| forms(document, &merged(rest.clone(), choice));
    choices.into_iter().flat_map(expand).collect()
}

/// A choice, with the keywords that stand beside it.
fn merged(mut shared: Value, choice: Value) -> Value {
    for (keyword, value) in choice.as_object().into_iter().flatten() {
        match (keyword.as_str(), &mut shared[keyword], value.clone()) {
            ("properties", Value::Object(all), Value::Object(more)) => all.extend(more),
            ("required", Value::Array(all), Value::Array(more)) => all.extend(more),
            (_, slot, value) => *slot = value,
        }
    }
    shared
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// A copy with `value` at a JSON pointer. Null deletes the key.
pub fn edited(document: &Value, pointer: &str, value: Value) -> Value {
    let mut copy = document.clone();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let parent = copy.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    match value {
        Value::Null => drop(parent.remove(key).unwrap()),
        value => drop(parent.insert(key.into(), value)),
    }
    copy
}
