//! Writes output files under temporary names and then renames them, so that a failed write leaves
//! the existing files unchanged.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Files that have been written under temporary names. [`commit`](Self::commit) renames them all to
/// their destinations. Dropping this value without committing deletes them.
#[derive(Default)]
pub struct StagedFiles {
    /// Pairs of a temporary path and its destination.
    pending: Vec<(PathBuf, PathBuf)>,
}

impl StagedFiles {
    /// Stages a file with this `content` for the destination `path`.
    #[allow(dead_code, reason = "`score_csv` writes its one file in pieces")]
    pub fn write(&mut self, path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.write_with(path, |file| file.write_all(content.as_ref()))
    }

    /// Stages a file for the destination `path`, and calls `write` to fill it.
    pub fn write_with<E: From<io::Error>>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Result<(), E> {
        let existing = fs::metadata(path).ok();
        // A device or a pipe is written directly: it has no content to lose, and a rename would
        // replace it with a regular file.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return write(&mut File::create(path)?);
        }
        if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
            return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
        }
        // Resolve symbolic links, so that the link's target is replaced and the link is kept.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let temporary = path.with_file_name(format!(".{name}.{}.tmp", std::process::id()));
        let mut file = File::create(&temporary)?;
        self.pending.push((temporary, path));
        existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
        write(&mut file)?;
        // Some file systems report a full disk only when the file is synced.
        Ok(file.sync_all()?)
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.pending.iter().try_for_each(|(temporary, path)| fs::rename(temporary, path))?;
        self.pending.clear();
        Ok(())
    }
}

impl Drop for StagedFiles {
    fn drop(&mut self) {
        self.pending.iter().for_each(|(temporary, _)| _ = fs::remove_file(temporary));
    }
}

/// Whether two paths name the same file, which need not exist.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let resolve = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    resolve(first) == resolve(second)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_existing_files_and_leaves_no_temporary_ones() {
        let folder = std::env::temp_dir().join(format!("staged-files-{}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        let paths = ["report", "pipeline"].map(|name| folder.join(name));
        paths.iter().for_each(|path| fs::write(path, "old").unwrap());
        let replace = |outcome: io::Result<()>| {
            let mut files = StagedFiles::default();
            files.write(&paths[0], "new")?;
            files.write_with(&paths[1], |file| file.write_all(b"new").and(outcome))?;
            files.commit()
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
