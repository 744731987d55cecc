create table merchants (
    id uuid primary key, name text not null, country text not null, tier text not null,
    settings jsonb not null, created_at timestamptz not null
);
create table couriers (
    id uuid primary key, name text not null, depot text not null, manager_id uuid,
    hired_at timestamptz not null
);
create table parcels (
    id uuid primary key, merchant_id uuid not null, courier_id uuid, reference varchar(32) not null,
    recipient text not null, status text not null, currency text not null,
    fee numeric(10, 2) not null, weight float8 not null, is_insured boolean not null,
    details jsonb not null, note text, created_at timestamptz not null, delivered_at timestamptz
);
create table scans (
    id bigint primary key, parcel_id uuid not null, kind text not null, depot text not null,
    reading jsonb not null, scanned_at timestamptz not null
);
create table exchange_rates (
    currency text not null, valid_from timestamptz not null, valid_to timestamptz not null,
    rate numeric(12, 6) not null
);
