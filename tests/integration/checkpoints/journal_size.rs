//! The journal grows with the changes, and not with the files.

use crate::fixture::Project;

/// About 200 kB that hardly compresses.
fn lines() -> Vec<String> {
    let hash = |n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(n | 1);
    (0..12_000).map(|n| format!("{:016x}\n", hash(n))).collect()
}

fn stored_bytes(project: &Project) -> usize {
    let sql = "SELECT total(length(content)) FROM
               (SELECT content FROM blobs UNION ALL SELECT content FROM compressed_blobs)";
    let sql = format!("SELECT CAST(({sql}) AS INTEGER)");
    project.database().query_row(&sql, [], |row| row.get::<_, u32>(0)).unwrap() as usize
}

#[test]
fn one_line_edits_of_a_large_file_cost_about_a_line_each_and_all_come_back() {
    let project = Project::new();
    let mut lines = lines();
    let mut versions = vec![lines.concat()];
    project.commit_files(&[("big.txt", &versions[0])]);
    let a = project.codex();
    for edit in 0..25 {
        lines[edit * 400] = format!("edit {edit}\n");
        versions.push(lines.concat());
        a.edit("big.txt", &versions[edit + 1]).silent();
    }
    assert!(stored_bytes(&project) < versions[0].len(), "{}", stored_bytes(&project));
    for number in [1, 2, 13, 26] {
        project.huddle(&["restore", "big.txt", "--version", &number.to_string()]).ok();
        assert!(project.read("big.txt") == versions[number - 1], "version {number}");
    }
}

#[test]
fn trimming_keeps_the_base_that_uncommitted_work_needs_and_drops_it_afterwards() {
    let project = Project::new();
    let mut lines = lines();
    project.commit_files(&[("big.txt", &lines.concat())]);
    let mut a = project.codex();
    a.inherited.push(("HUDDLE_JOURNAL_MAX_TOTAL_MB", "0".to_owned()));
    lines[0] = "committed\n".to_owned();
    let committed = lines.concat();
    a.edit("big.txt", &committed).silent();
    project.git(&["commit", "-qam", "Work"]);
    lines[9_000] = "not committed\n".to_owned();
    a.edit("big.txt", lines.concat()).passed();
    a.end_turn();

    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert!(project.read("big.txt") == committed);
    project.advance_clock(std::time::Duration::from_hours(1));
    a.prompt("Go on");
    a.end_turn();
    assert_eq!(stored_bytes(&project), 0);
}
