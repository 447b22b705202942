name: Test and publish

on:
  pull_request:
  push:
    branches: [main]
    tags: ['v*']

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: '26'
          cache: npm
      # With it, the tests install etcd, Kubernetes and the linters from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - run: npm ci
      - run: npm run lint
      - run: npm test
      - name: Build the image and sync with it
        run: sudo env "PATH=$PATH" npm run test:image

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      # For the release's files.
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - uses: actions/setup-node@v5
        with:
          node-version: '26'
          cache: npm
      - uses: mamba-org/setup-micromamba@v2
      - name: Audit and pack the release, with its SBOM and licences
        run: |
          npm ci
          npm audit --omit=dev --audit-level=high
          mkdir release
          npm pack --pack-destination release
          npm run --silent sbom > release/vmm-lite.cdx.json
          tar -czf release/third-party-licences.tar.gz -C dist third-party
      - uses: docker/setup-buildx-action@v3
      - name: Run the image as a pod would
        run: |
          docker buildx build --load --tag vmm-lite:test .
          docker run --rm --read-only --cap-drop ALL --network none --user 1000680000:0 vmm-lite:test provision --sample
      - id: names
        uses: docker/metadata-action@v5
        with:
          images: ghcr.io/${{ github.repository }}
          tags: |
            type=semver,pattern={{version}}
            type=sha
      - uses: docker/login-action@v3
        if: github.event_name == 'push'
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: ${{ github.event_name == 'push' }}
          tags: ${{ steps.names.outputs.tags }}
          labels: ${{ steps.names.outputs.labels }}
          sbom: true
      - name: Publish the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/*
