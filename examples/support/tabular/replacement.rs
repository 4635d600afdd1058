//! Replacing files so that a failed write leaves the earlier ones as they were.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// New files, which wait under temporary names until [`finish`](Self::finish) renames them all.
/// Dropping it before then removes them.
#[derive(Default)]
pub struct Replacement {
    /// Pairs of a temporary file and the path that it is for.
    waiting: Vec<(PathBuf, PathBuf)>,
}

impl Replacement {
    #[allow(dead_code, reason = "`score_csv` writes its one file in pieces")]
    pub fn write(&mut self, path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.write_with(path, |file| file.write_all(content.as_ref()))
    }

    /// Lets `write` fill the file that is to take the place of `path`.
    pub fn write_with(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let earlier = fs::metadata(path).ok();
        // A device or a pipe has nothing to lose, and must stay what it is.
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return write(&mut File::create(path)?);
        }
        if earlier.as_ref().is_some_and(|earlier| earlier.permissions().readonly()) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        // A link stays a link, to the new file.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let temporary = path.with_file_name(format!(".{name}.{}.tmp", std::process::id()));
        let mut file = File::create(&temporary)?;
        self.waiting.push((temporary, path));
        earlier.map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()))?;
        write(&mut file)?;
        // Some file systems report a full disk only now.
        file.sync_all()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.waiting.iter().try_for_each(|(temporary, path)| fs::rename(temporary, path))?;
        self.waiting.clear();
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        self.waiting.iter().for_each(|(temporary, _)| _ = fs::remove_file(temporary));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_every_earlier_file_and_no_other() {
        let folder = std::env::temp_dir().join(format!("replacement-{}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        let paths = ["report", "pipeline"].map(|name| folder.join(name));
        paths.iter().for_each(|path| fs::write(path, "old").unwrap());
        let replace = |outcome: io::Result<()>| {
            let mut files = Replacement::default();
            files.write(&paths[0], "new")?;
            files.write_with(&paths[1], |file| file.write_all(b"new").and(outcome))?;
            files.finish()
        };
        for (outcome, expected) in
            [(Err(io::ErrorKind::StorageFull.into()), "old"), (Ok(()), "new")]
        {
            assert_eq!(replace(outcome).is_ok(), expected == "new");
            assert_eq!(
                paths.each_ref().map(|path| fs::read_to_string(path).unwrap()),
                [expected; 2]
            );
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
        }
        fs::remove_dir_all(folder).unwrap();
    }
}
