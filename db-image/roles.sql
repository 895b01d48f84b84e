-- Runs at every start, so the password always matches the secret. The sidecar owns the schema, and
-- makes a role for each pool and for the dashboard.
do $$
begin
    if to_regrole('sidecar') is null then
        create role sidecar;
    end if;
    execute format('alter role sidecar login createrole password %L', pg_read_file('/run/secrets/db-sidecar'));
end
$$;
grant pg_use_reserved_connections to sidecar;
revoke all on database watchdog from public;
grant connect on database watchdog to sidecar with grant option;
alter schema public owner to sidecar;
-- Large objects would let any role fill the disk.
revoke execute on function lo_creat, lo_create, lo_from_bytea from public;
