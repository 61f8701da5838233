//! Sums files up by job and vertex, the largest first.

use super::compare::Comparison;
use super::files::Listed;
use super::human_bytes;
use crate::layout::Label;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};

/// An id and a name. A file may have neither.
type Key = Option<(String, String)>;

#[derive(Default)]
struct Sum {
    files: u64,
    file_bytes: u64,
    allocated_bytes: u64,
    /// Only a job has these.
    vertices: Sums,
    comparison: Option<Comparison>,
}

#[derive(Default)]
pub(super) struct Sums(BTreeMap<Key, Sum>);

impl Sums {
    pub(super) fn add(&mut self, file: &Listed, label: Option<&Label>, tried: Option<&Comparison>) {
        let job = self.count(file, label.map(|of| (of.job_id.clone(), of.job_name.clone())));
        if let Some(label) = label {
            job.vertices.count(file, Some((label.vertex_id.clone(), label.vertex_name.clone())));
        }
        if let Some(tried) = tried {
            job.comparison.get_or_insert_default().add(tried);
        }
    }

    fn count(&mut self, file: &Listed, key: Key) -> &mut Sum {
        let sum = self.0.entry(key).or_default();
        sum.files += 1;
        sum.file_bytes += file.bytes;
        sum.allocated_bytes += file.allocated_bytes;
        sum
    }

    pub(super) fn knows_a_job(&self) -> bool {
        self.0.keys().any(Option::is_some)
    }

    fn largest_first(&self) -> Vec<(&Key, &Sum)> {
        let mut sums: Vec<_> = self.0.iter().collect();
        sums.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.allocated_bytes));
        sums
    }

    pub(super) fn to_json(&self) -> Value {
        let to_json = |(key, job): (&Key, &Sum)| {
            let mut object = job.to_json(key);
            let vertices = job.vertices.largest_first().into_iter();
            object["vertices"] = vertices.map(|(key, vertex)| vertex.to_json(key)).collect();
            if let Some(comparison) = job.comparison {
                object["comparison"] = comparison.to_json();
            }
            object
        };
        self.largest_first().into_iter().map(to_json).collect()
    }

    pub(super) fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        for (key, job) in self.largest_first() {
            writeln!(out, "{}", job.describe("job", key))?;
            for (key, vertex) in job.vertices.largest_first() {
                writeln!(out, "  {}", vertex.describe("vertex", key))?;
            }
            job.comparison.map_or(Ok(()), |comparison| comparison.print(out))?;
        }
        Ok(())
    }
}

impl Sum {
    fn to_json(&self, key: &Key) -> Value {
        let (id, name) = key.clone().unzip();
        json!({
            "id": id,
            "name": name,
            "files": self.files,
            "file_bytes": self.file_bytes,
            "allocated_bytes": self.allocated_bytes,
        })
    }

    fn describe(&self, kind: &str, key: &Key) -> String {
        let whose = key.as_ref().map_or("unknown".into(), |(id, name)| name_and_id(name, id));
        let (size, plural) =
            (human_bytes(self.allocated_bytes), if self.files == 1 { "" } else { "s" });
        format!("{size:>10} in {} file{plural}: {kind} {whose}", self.files)
    }
}

/// Whoever submits a job picks its names, so none may break a line or steer the terminal.
pub(super) fn name_and_id(name: &str, id: &str) -> String {
    let harmless = |text: &str| text.escape_debug().to_string().replace("\\'", "'");
    format!("\"{}\" ({})", harmless(name), harmless(id))
}
