import js from '@eslint/js';
import typescript from 'typescript-eslint';

export default typescript.config(
  { ignores: ['dist'] },
  js.configs.recommended,
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      // elizaOS wants a promise from every handler, whether or not it has anything to wait for.
      '@typescript-eslint/require-await': 'off',
    },
  },
  { files: ['**/*.mjs'], rules: { 'no-undef': 'off' } },
);
