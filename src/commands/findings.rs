//! Printing `try`'s findings as they come, so that a large input needs no memory for them.

use std::io::{self, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use clap::ValueEnum;

use crate::console::Progress;
use crate::simulate::Finding;
use crate::simulate::report::ci::{self, Case};
use crate::simulate::report::{self, Detail, Tally};
use crate::yaml;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// A report
    Text,
    /// The admitted objects, with problems on stderr
    Yaml,
    /// The report and the objects, for scripts
    Json,
    /// JUnit XML
    Junit,
    /// SARIF 2.1.0
    Sarif,
    /// Commands for GitHub Actions
    Github,
}

pub struct Printer {
    format: Format,
    detail: Detail,
    are_warnings_errors: bool,
    tally: Tally,
    progress: Progress,
    is_first: bool,
    is_coloured: bool,
    /// For the formats that are one document.
    cases: Vec<Case>,
}

impl Printer {
    /// For about `count` findings.
    pub fn new(format: Format, detail: Detail, are_warnings_errors: bool, count: usize) -> Self {
        Self {
            format,
            detail,
            are_warnings_errors,
            tally: Tally::default(),
            progress: Progress::new("trying", count as u64),
            is_first: true,
            is_coloured: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            cases: Vec::new(),
        }
    }

    pub fn add(&mut self, finding: &Finding) -> Result<()> {
        self.tally.add(finding);
        let case = || report::as_case(finding, self.are_warnings_errors);
        match self.format {
            Format::Text => self.print(&report::describe(finding, self.detail))?,
            Format::Yaml => {
                self.progress.clear();
                anstream::stderr().write_all(report::describe(finding, self.detail).as_bytes())?;
                self.print(&yaml::write_all(finding.admitted())?)?;
            }
            Format::Json => {
                let item = serde_json::to_string_pretty(&report::as_json(finding, self.detail))?;
                let before = if self.is_first {
                    "{\n  \"objects\": ["
                } else {
                    ","
                };
                self.print(&format!("{before}\n    {}", item.replace('\n', "\n    ")))?;
            }
            Format::Github => self.print(&ci::github(&case()))?,
            Format::Junit | Format::Sarif => self.cases.push(case()),
        }
        self.is_first = false;
        self.progress.advance(1);
        Ok(())
    }

    /// Ends the report, which has at least one finding.
    pub fn finish(mut self, skipped_files: usize) -> Result<Tally> {
        self.tally.skipped_files = skipped_files;
        self.print(&match self.format {
            Format::Text => self.tally.to_string(),
            Format::Json => {
                let summary = format!("{:#}", self.tally.as_json()).replace('\n', "\n  ");
                format!("\n  ],\n  \"summary\": {summary}\n}}\n")
            }
            Format::Junit => ci::junit(&self.cases),
            Format::Sarif => ci::sarif(&self.cases),
            Format::Yaml | Format::Github => String::new(),
        })?;
        if !matches!(self.format, Format::Text | Format::Json) {
            self.progress.clear();
            anstream::stderr().write_all(self.tally.to_string().as_bytes())?;
        }
        Ok(self.tally)
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.progress.clear();
        match self.format {
            Format::Text if self.is_coloured => anstream::stdout().write_all(text.as_bytes()),
            // In one write: anstream would make one for each line, and wake a pipe's reader for each.
            Format::Text => io::stdout().write_all(strip_str(text).to_string().as_bytes()),
            _ => io::stdout().write_all(text.as_bytes()),
        }
    }
}
