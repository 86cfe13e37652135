package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// upload copies a directory's files as they are, so that the scans read DuckDB's Parquet and not iskra's.
func upload(ctx context.Context, dir, bucket, prefix string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("%w; run tpch-gen first", err)
	}
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return err
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = true })
	for _, f := range files {
		if err := put(ctx, client, filepath.Join(dir, f.Name()), bucket, path.Join(prefix, f.Name())); err != nil {
			return err
		}
	}
	return nil
}

func put(ctx context.Context, client *s3.Client, file, bucket, key string) error {
	body, err := os.Open(file)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: body})
	return err
}
