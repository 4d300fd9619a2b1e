mod advice;
mod children;
mod command_line;
mod findings;
mod library;
mod properties;
mod stopping;
