//! The test binaries of one module. Linking is most of Go's cost, so those of packages that only
//! depend on the change are the slow part, and unless the suite is on trial they wait until asked for.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::binary::Binary;
use super::build::Copy;
use super::is_go;
use crate::lang::outline::Span;
use crate::lang::runner::{Case, Ending, Pick, Suite, Survey, Trial};
use crate::path::split;
use crate::process::pool;

pub struct Packages<'a> {
    pub copy: Copy<'a>,
    pub near: Vec<Binary>,
    pub far: Vec<Binary>,
    /// The folders of the packages that are still to be built.
    pub unbuilt: Mutex<BTreeSet<String>>,
    /// The files that pass their build constraints.
    pub sources: BTreeSet<String>,
}

impl Packages<'_> {
    fn build<'b>(&self, binaries: impl IntoIterator<Item = &'b Binary>) -> Result<()> {
        let mut unbuilt = self.unbuilt.lock().unwrap_or_else(PoisonError::into_inner);
        let due: Vec<&Binary> =
            binaries.into_iter().filter(|it| unbuilt.remove(&it.package.folder)).collect();
        if !self.copy.compile(&due)?.is_empty() {
            // Only one at a time shows which of them are at fault.
            for binary in due {
                if let Some(error) = self.copy.compile(&[binary])?.into_iter().next() {
                    binary.does_not_build(error.message);
                }
            }
        }
        Ok(())
    }

    fn survey_of(&self, binaries: &[Binary], pick: Pick) -> Result<Survey> {
        self.build(binaries)?;
        let mut all = Survey::default();
        // `go test` runs packages side by side too, so their tests are ready for it.
        for survey in
            pool::map(self.copy.workshop.jobs, binaries, |it| it.survey(&self.copy, pick))?
        {
            all.extend(survey);
        }
        Ok(all)
    }

    fn holder(&self, case: &Case) -> Result<Option<&Binary>> {
        let found =
            self.near.iter().chain(&self.far).find(|it| it.package.folder == split(&case.path).0);
        self.build(found)?;
        Ok(found)
    }
}

impl Suite for Packages<'_> {
    fn survey(&self, pick: Pick) -> Result<Survey> {
        self.survey_of(&self.near, pick)
    }

    fn survey_slow(&self, pick: Pick) -> Result<Survey> {
        self.survey_of(&self.far, pick)
    }

    fn trial(&self, trial: &Trial) -> Result<Ending> {
        let mut folders = BTreeSet::new();
        let mut ending = Ending::Broken("no test was asked for".to_owned());
        for case in trial.tests.iter().filter(|case| folders.insert(split(&case.path).0)) {
            let Some(binary) = self.holder(case)? else {
                return Ok(Ending::Broken(format!("{} is in no test binary", case.id)));
            };
            let is_beside =
                |&position: &usize| split(&trial.tests[position].path).0 == binary.package.folder;
            let positions: Vec<usize> = (0..trial.tests.len()).filter(is_beside).collect();
            ending = binary.trial(&self.copy, trial, &positions)?;
            if !matches!(ending, Ending::Passed) {
                break;
            }
        }
        Ok(ending)
    }

    fn bundle<'c>(&self, case: &'c Case) -> &'c str {
        split(&case.path).0
    }

    fn reports_failure(&self, like: &Case) -> Result<bool> {
        self.holder(like)?.map_or(Ok(false), |binary| binary.reports_failure(&self.copy, like))
    }

    fn has_file(&self, path: &str) -> bool {
        self.sources.contains(path) || !is_go(path)
    }

    fn is_built(&self, path: &str, _span: &Span) -> bool {
        self.has_file(path)
    }
}
