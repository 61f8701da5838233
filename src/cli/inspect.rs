//! `spillway inspect`.

use super::files::Stored;
use super::human_bytes;
use super::jobs::{Sums, name_and_id};
use super::progress::Progress;
use super::scan::{Depth, Sizes, Summary, scan};
use crate::layout::Label;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::Path;

const MAX_BUCKETS: u64 = 10;
const BAR_COLUMNS: usize = 40;

pub(super) struct Style {
    pub(super) depth: Depth,
    pub(super) as_json: bool,
    /// Leaves out each file that has no problem.
    pub(super) only_sums: bool,
}

/// Returns whether all files are whole, as far as was read.
pub(super) fn run(files: &[Stored], style: Style, out: &mut dyn Write) -> io::Result<bool> {
    let (mut all_whole, mut objects) = (true, Vec::new());
    let (mut sums, mut progress) = (Sums::default(), Progress::new(files));
    for file in files {
        let (path, scanned) = (&file.whole.path, scan(file, style.depth, &mut progress));
        let found = scanned.as_ref().ok();
        let (label, tried) = found.map(|found| (&found.label, &found.comparison)).unzip();
        sums.add(&file.whole, label.and_then(Option::as_ref), tried.and_then(Option::as_ref));
        all_whole &= found.is_some_and(|summary| summary.problems.is_empty());
        let problems = match scanned {
            Ok(summary) if style.only_sums => summary.problems,
            Ok(summary) if style.as_json => {
                objects.push(to_json(path, &summary));
                continue;
            }
            Ok(summary) => {
                print(path, &summary, out)?;
                continue;
            }
            Err(problem) => vec![problem],
        };
        if !problems.is_empty() && style.as_json {
            objects.push(json!({ "file": path.to_string_lossy(), "problems": problems }));
        } else if !problems.is_empty() {
            const LEAD: &str = "\n  PROBLEM        ";
            writeln!(out, "{}{LEAD}{}\n", path.display(), problems.join(LEAD))?;
        }
    }
    if style.as_json {
        writeln!(out, "{}", json!({ "partitions": objects, "jobs": sums.to_json() }))?;
    } else if sums.knows_a_job() || style.depth != Depth::Headers {
        sums.print(out)?;
    }
    Ok(all_whole)
}

fn owner_to_json(label: &Label) -> Value {
    let Label { job_id, job_name, vertex_id, vertex_name, subtask, attempt } = label;
    json!({
        "job_id": job_id,
        "job_name": job_name,
        "vertex_id": vertex_id,
        "vertex_name": vertex_name,
        "subtask": subtask,
        "attempt": attempt,
    })
}

fn ratio(sizes: Sizes) -> Option<f64> {
    (sizes.raw_bytes > 0).then(|| sizes.stored_bytes as f64 / sizes.raw_bytes as f64)
}

fn to_json(path: &Path, summary: &Summary) -> Value {
    let sizes = |sizes: Sizes| json!({ "frames": sizes.frames, "raw_bytes": sizes.raw_bytes, "stored_bytes": sizes.stored_bytes });
    let codecs = summary.methods.iter().map(|(&method, &found)| (method.to_string(), sizes(found)));
    let subpartitions = summary.subpartitions.iter().zip(&summary.freed);
    let mut known = json!({
        "file": path.to_string_lossy(),
        "problems": summary.problems,
        "id": format!("{:016x}", summary.partition_id),
        "owner": summary.label.as_ref().map(owner_to_json),
        "file_bytes": summary.file_bytes,
        "allocated_bytes": summary.allocated_bytes,
        "encrypted": summary.encrypted_subpartitions.is_some(),
        "subpartition_count": summary.encrypted_subpartitions.unwrap_or(summary.freed.len() as u32),
    });
    let inside = json!({
        "format_version": summary.version,
        "regions": summary.regions,
        "events": summary.events,
        "total": sizes(summary.total()),
        "ratio": ratio(summary.total()),
        "codecs": Value::Object(codecs.collect()),
        "broadcast": sizes(summary.broadcast),
        "subpartitions": subpartitions.map(|(&found, &freed)| (!freed).then(|| sizes(found))).collect::<Vec<_>>(),
    });
    if let (Some(known), Value::Object(inside), None) =
        (known.as_object_mut(), inside, summary.encrypted_subpartitions)
    {
        known.extend(inside);
    }
    known
}

fn describe(sizes: Sizes) -> String {
    let (raw, stored) = (human_bytes(sizes.raw_bytes), human_bytes(sizes.stored_bytes));
    let ratio = ratio(sizes).map_or(String::new(), |ratio| format!(", ratio {ratio:.3}"));
    format!("{raw} stored as {stored} in {} frames{ratio}", sizes.frames)
}

fn print(path: &Path, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", path.display())?;
    let mut line = |label: &str, text: &str| writeln!(out, "  {label:<14} {text}");
    summary.problems.iter().try_for_each(|problem| line("PROBLEM", problem))?;
    let format = match summary.encrypted_subpartitions {
        Some(_) => "encrypted".into(),
        None => format!("format version {}", summary.version),
    };
    line("partition", &format!("{:016x}, {format}", summary.partition_id))?;
    if let Some(label) = &summary.label {
        line("job", &name_and_id(&label.job_name, &label.job_id))?;
        line("vertex", &name_and_id(&label.vertex_name, &label.vertex_id))?;
        line("subtask", &format!("{}, attempt {}", label.subtask, label.attempt))?;
    }
    let (length, allocated) =
        (human_bytes(summary.file_bytes), human_bytes(summary.allocated_bytes));
    if let Some(count) = summary.encrypted_subpartitions {
        line("file", &format!("{length} ({allocated} stored)"))?;
        line("subpartitions", &count.to_string())?;
        return writeln!(out);
    }
    line(
        "file",
        &format!(
            "{length} ({allocated} on disk), {} regions, {} events",
            summary.regions, summary.events
        ),
    )?;
    line("records", &describe(summary.total()))?;
    for (&method, &sizes) in &summary.methods {
        line(&format!("  {method}"), &describe(sizes))?;
    }
    if summary.broadcast.frames > 0 {
        line("broadcast", &describe(summary.broadcast))?;
    }

    let kept = summary.subpartitions.iter().enumerate().filter(|&(index, _)| !summary.freed[index]);
    let mut sizes: Vec<_> = kept.map(|(index, sizes)| (sizes.raw_bytes, index)).collect();
    sizes.sort_unstable();
    let (count, freed) = (summary.freed.len(), summary.freed.len() - sizes.len());
    line(
        "subpartitions",
        &if freed > 0 { format!("{count}, of which {freed} are freed") } else { count.to_string() },
    )?;
    if let Some(&(largest, index)) = sizes.last().filter(|largest| largest.0 > 0) {
        let mean = sizes.iter().map(|size| size.0).sum::<u64>() as f64 / sizes.len() as f64;
        let median = human_bytes(sizes[(sizes.len() - 1) / 2].0);
        let skew = largest as f64 / mean;
        line(
            "skew",
            &format!(
                "median {median}; the largest is number {index} with {}, {skew:.1} times the mean",
                human_bytes(largest)
            ),
        )?;
        print_histogram(&sizes, largest, out)?;
    }
    writeln!(out)
}

/// Counts subpartitions by raw size, from zero up, so that an even spread is one bar at the bottom.
fn print_histogram(sizes: &[(u64, usize)], largest: u64, out: &mut dyn Write) -> io::Result<()> {
    let width = largest.div_ceil(MAX_BUCKETS);
    let mut counts = vec![0usize; largest.div_ceil(width) as usize];
    sizes.iter().for_each(|size| counts[(size.0.saturating_sub(1) / width) as usize] += 1);
    let fullest = counts.iter().copied().max().unwrap_or(1);
    for (count, bucket) in counts.into_iter().zip(1..) {
        let bar = "#".repeat((count * BAR_COLUMNS).div_ceil(fullest));
        let row = format!(
            "    up to {:>10} {count:>7} {bar}",
            human_bytes((bucket * width).min(largest))
        );
        writeln!(out, "{}", row.trim_end())?;
    }
    Ok(())
}
