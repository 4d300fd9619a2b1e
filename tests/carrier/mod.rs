mod capabilities;
mod doctor;
mod handoff;
mod hooks;
mod hosts;
mod writing;

use crate::support::carrier::{ROOT, carrier_for, examine, follow, installed, write};
