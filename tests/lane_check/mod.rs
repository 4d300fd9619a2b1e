mod advice;
mod command_line;
mod model;
mod properties;
mod scenarios;
mod stopping;
