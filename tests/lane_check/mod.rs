mod advice;
mod command_line;
mod properties;
mod scenarios;
mod stopping;
