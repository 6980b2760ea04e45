declare module "*.md" {
  const text: string;
  export default text;
}

declare module "*.service" {
  const text: string;
  export default text;
}

declare module "*.timer" {
  const text: string;
  export default text;
}

declare module "*.plist" {
  const text: string;
  export default text;
}

declare module "*/compose.yaml" {
  const text: string;
  export default text;
}
