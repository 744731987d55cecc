-- The directory `2` is what these statements left, a transaction each, in format version 2.
-- Never make it again: it stands for the data that users have.
create table notes (id int primary key, tenant name, body text collate "C", edits int);
create function doubled(n int) returns int language sql immutable as 'select n * 2';
create function count_edit() returns trigger language plpgsql
    as 'begin new.edits := old.edits + 1; return new; end';
create trigger counting before update on notes for each row execute function count_edit();
insert into notes values (1, 'pg_monitor', 'é', 0), (2, 'other', 'b', 0);
vacuum notes;
grant select on notes to pg_monitor;
alter table notes enable row level security;
create policy own on notes using (tenant = current_user);
